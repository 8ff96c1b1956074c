"""`/gateway`: the decision as headers, for a proxy that asks before it forwards a request.

A proxy may hand any status but 200 to the end user, so whoever is admitted gets 200.
"""

import logging
from contextlib import suppress
from urllib.parse import quote

from fastapi import FastAPI, Request, Response
from starlette.requests import ClientDisconnect

from gateway_plugin.bodies import continues_a2a_task, decode_json, named_target, read_body
from router_model import Decision, RequestError, RouteRequest
from serving.platform.tracing import log_decision
from serving.runtime.queues import LARGE_BODY, Overloaded
from serving.runtime.service import Service

logger = logging.getLogger(__name__)

_METHODS = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"]
_MAX_DRAINED = 256 << 20
_NO_REQUEST = RouteRequest(text="")

# The request, the agent that it names, and why the model cannot decide it.
_Read = tuple[RouteRequest, str | None, str | None]


def add_gateway(app: FastAPI, service: Service) -> None:
    async def gateway(request: Request) -> Response:
        service.keys.authenticate(request)
        body = await _drained(request, service.settings.max_body_bytes)
        if request.headers.get("x-envoy-auth-partial-body") == "true":
            body = None
        size, trace_id = len(body or b""), request.state.trace_id
        try:
            decision, headers = await service.lanes.for_size(size).run(
                request, lambda: _answer(service, _read(body), trace_id)
            )
        except Overloaded:
            # Reading a large body here would hold up the event loop.
            asked, target, _ = _read(body if size <= LARGE_BODY else None)
            decision, headers = _answer(service, (asked, target, "overloaded"), trace_id)
        log_decision(request, decision)
        if request.headers.get("x-reach-proxy") == "nginx":
            headers["x-accel-redirect"] = "@agent"
        return Response(headers=headers)

    for path in ("/gateway", "/gateway/{below:path}"):
        app.add_api_route(path, gateway, methods=_METHODS, include_in_schema=False)


async def _drained(request: Request, limit: int) -> bytes | None:
    """None past the limit. The rest is read and dropped, since a proxy takes a reset badly."""
    chunks, size = [], 0
    with suppress(ClientDisconnect):
        async for chunk in request.stream():
            if (size := size + len(chunk)) <= limit:
                chunks.append(chunk)
            elif size > limit + _MAX_DRAINED:
                break
    return b"".join(chunks) if size <= limit else None


def _answer(service: Service, read: _Read, trace_id: str) -> tuple[Decision, dict[str, str]]:
    asked, target, degraded = read
    if not degraded:
        try:
            decision = service.decide(service.live.router, asked, trace_id)
        except Exception:
            logger.exception("The model failed")
            degraded = "model_failed"
    if degraded:
        decision = service.decide_by_rules(asked, trace_id)
    headers = {
        "x-agent": _encoded(decision.agent),
        "x-agent-source": decision.source,
        "x-agent-reason": decision.reason,
        "x-agent-confidence": f"{decision.confidence:.4f}",
        "x-decision-id": decision.decision_id,
    }
    if target and service.settings.trust_target:
        headers |= {"x-agent": _encoded(target[:256]), "x-agent-source": "target"}
    return decision, headers | ({"x-agent-degraded": degraded} if degraded else {})


def _read(body: bytes | None) -> _Read:
    if body is None:
        return _NO_REQUEST, None, "body_too_large"
    try:
        fields = decode_json(body)
        if not isinstance(fields, dict):
            return _NO_REQUEST, None, "unreadable_body"
        asked, _ = read_body(fields)
    except RequestError:
        return _NO_REQUEST, None, "unreadable_body"
    # This body is the end user's, who must not narrow the choice or order costly extras.
    asked = asked.model_copy(update={"agents": None, "explain": False, "split": False, "top_k": 3})
    # The task's owner must get such a message, and no word in it says who that is.
    return asked, named_target(fields), "a2a_task" if continues_a2a_task(fields) else None


def _encoded(agent: str | None) -> str:
    if agent is None:
        return "-"
    return "%2D" if agent == "-" else quote(agent, safe="")
