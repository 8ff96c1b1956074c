"""`/gateway`: the decision as headers, for a proxy that asks before it forwards a request.

A proxy may hand any status but 200 to the end user, so every authenticated call gets 200.
"""

import logging
from contextlib import suppress
from urllib.parse import quote

from fastapi import FastAPI, Request, Response
from starlette.requests import ClientDisconnect

from router_model import Decision, RequestError, RouteRequest
from router_model.schema.dialects import a2a, envelope
from router_model.schema.json_body import decode_json
from serving.platform.tracing import log_decision
from serving.runtime.queues import LARGE_BODY, Overloaded
from serving.runtime.service import Service

logger = logging.getLogger(__name__)

_METHODS = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"]
_MAX_DRAINED = 256 << 20
_NO_REQUEST = RouteRequest(text="")
# The body is the end user's, who must not narrow the choice or order costly extras.
_FIXED_OPTIONS = {"agents": None, "explain": False, "split": False, "top_k": 3}

# The request, the agent that it names, and why the model cannot decide it.
_Parsed = tuple[RouteRequest, str | None, str | None]


def add_proxy_routes(app: FastAPI, service: Service) -> None:
    async def gateway(request: Request) -> Response:
        service.keys.authenticate(request)
        body = await _read_or_drain(request, service.settings.max_body_bytes)
        if request.headers.get("x-envoy-auth-partial-body") == "true":
            body = None
        size, trace_id = len(body or b""), request.state.trace_id
        try:
            decision, headers = await service.queues.for_size(size).run(
                request, lambda: _decide(service, _parse(body), trace_id)
            )
        except Overloaded:
            # Reading a large body here would hold up the event loop.
            route_request, target, _ = _parse(body if size <= LARGE_BODY else None)
            decision, headers = _decide(service, (route_request, target, "overloaded"), trace_id)
        log_decision(request, decision)
        if request.headers.get("x-reach-proxy") == "nginx":
            headers["x-accel-redirect"] = "@agent"
        return Response(headers=headers)

    for path in ("/gateway", "/gateway/{below:path}"):
        app.add_api_route(path, gateway, methods=_METHODS, include_in_schema=False)


async def _read_or_drain(request: Request, limit: int) -> bytes | None:
    """Return None past the limit, but drain the rest, since a proxy takes a reset badly."""
    chunks, size = [], 0
    with suppress(ClientDisconnect):
        async for chunk in request.stream():
            if (size := size + len(chunk)) <= limit:
                chunks.append(chunk)
            elif size > limit + _MAX_DRAINED:
                break
    return b"".join(chunks) if size <= limit else None


def _decide(service: Service, parsed: _Parsed, trace_id: str) -> tuple[Decision, dict[str, str]]:
    route_request, target, degraded = parsed
    if not degraded:
        try:
            decision = service.decide(service.live.router, route_request, trace_id)
        except Exception:
            logger.exception("The model failed")
            degraded = "model_failed"
    if degraded:
        decision = service.decide_by_rules(route_request, trace_id)
    headers = {
        "x-agent": _header_value(decision.agent),
        "x-agent-source": decision.source,
        "x-agent-reason": decision.reason,
        "x-agent-confidence": f"{decision.confidence:.4f}",
        "x-decision-id": decision.decision_id,
    }
    if target and service.settings.trust_target:
        headers |= {"x-agent": _header_value(target[:256]), "x-agent-source": "target"}
    return decision, headers | ({"x-agent-degraded": degraded} if degraded else {})


def _parse(body: bytes | None) -> _Parsed:
    if body is None:
        return _NO_REQUEST, None, "body_too_large"
    try:
        fields = decode_json(body)
        if not isinstance(fields, dict):
            return _NO_REQUEST, None, "unreadable_body"
        route_request = RouteRequest.parse(fields)
    except RequestError:
        return _NO_REQUEST, None, "unreadable_body"
    route_request = route_request.model_copy(update=_FIXED_OPTIONS)
    # The task's owner must get such a message, and no word in it says who that is.
    return route_request, envelope.target_of(fields), "a2a_task" if a2a.task_of(fields) else None


def _header_value(agent: str | None) -> str:
    if agent is None:
        return "-"
    return "%2D" if agent == "-" else quote(agent, safe="")
