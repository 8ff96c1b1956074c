"""`/gateway`: the decision as headers, for a proxy that asks before it forwards a request.

A proxy may hand any status but 200 to the end user, so every authenticated call gets 200,
unless it asks for a deferral.
"""

import logging
from dataclasses import dataclass
from functools import partial
from urllib.parse import quote, unquote_to_bytes

from fastapi import FastAPI, Request, Response
from starlette.datastructures import Headers

from router_model import Decision, RequestError, RouteRequest
from router_model.routing.decide import agents_ruled_out
from router_model.schema.dialects import a2a_task_of, envelope_target_of
from router_model.schema.json_body import decode_json, inflated, inflated_size
from server_platform.errors import ApiError, Overloaded
from server_platform.limits import read_body
from server_platform.telemetry import log_decision
from serving.runtime.llm_fallback import Question
from serving.runtime.service import DEFER_HEADER, Service, deadline_of

logger = logging.getLogger(__name__)

_METHODS = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"]
_MAX_READ_IN_OVERLOAD = 1 << 16  # bytes. The rules then read a body on the event loop.
_NO_REQUEST = RouteRequest(text="")
# The body is the end user's, who must not order costly extras. With `options`, or `agents` and
# a threshold of 0, they could also name their own agent.
_FIXED_OPTIONS = {"threshold": None, "explain": False, "split": False, "top_k": 3, "options": None}


@dataclass(frozen=True)
class _ProxiedRequest:
    request: RouteRequest
    degraded: str | None  # why the model cannot decide it
    target: str | None = None  # the agent that the body names


def add_proxy_routes(app: FastAPI, service: Service) -> None:
    async def gateway(request: Request) -> Response:
        service.keys.authenticate(request)
        body, size, deadline, trace_id = None, 0, deadline_of(request), request.state.trace_id
        parsed, defers = None, DEFER_HEADER in request.headers
        is_nginx = request.headers.get("x-reach-proxy") == "nginx"
        try:
            body, size = await _read(request, service.settings.max_body_bytes)
            parsed = await service.parsed(request, partial(_parse, body, size, request), size)
            decide = partial(_decide, service, parsed, size, trace_id, defers)
            outcome, degraded = await service.queues.run(request, decide, size, parsed.request)
        except Overloaded:
            if parsed is None or size > _MAX_READ_IN_OVERLOAD:
                parsed = _parse(body if size <= _MAX_READ_IN_OVERLOAD else None, size, request)
            outcome, degraded = service.decide_by_rules(parsed.request, trace_id), "overloaded"
        if defers and isinstance(outcome, Question):
            # `x-agent` is there to replace a client's own, should a proxy take this for the answer.
            return service.deferral(
                {"x-agent": "-"} | ({"x-accel-redirect": "@llm"} if is_nginx else {})
            )
        decision = await service.settled(outcome, deadline)
        headers = {
            "x-agent": _header_value(decision.agent),
            "x-agent-source": decision.source,
            "x-agent-reason": decision.reason,
            "x-agent-confidence": f"{decision.confidence:.4f}",
            "x-decision-id": decision.decision_id,
        } | ({"x-agent-degraded": degraded} if degraded else {})
        if target := _trusted_target(service, parsed):
            headers |= {"x-agent": _header_value(target[:256]), "x-agent-source": "target"}
        log_decision(request, decision)
        if is_nginx:
            headers["x-accel-redirect"] = "@agent"
        return Response(headers=headers)

    for path in ("/gateway", "/gateway/{below:path}"):
        app.add_api_route(path, gateway, methods=_METHODS, include_in_schema=False)


async def _read(request: Request, limit: int) -> tuple[bytearray | None, int]:
    """Return the body and its unpacked size, or None past the limit."""
    try:
        body = await read_body(request, limit, drain=True)  # a proxy takes a reset badly
    except ApiError as error:
        if error.code != "body_too_large":
            raise
        return None, 0
    size = max(len(body), inflated_size(body))
    is_partial = request.headers.get("x-envoy-auth-partial-body") == "true"
    return (None, 0) if is_partial or size > limit else (body, size)


def _decide(
    service: Service, parsed: _ProxiedRequest, size: int, trace_id: str, defers: bool
) -> tuple[Decision | Question, str | None]:
    if not parsed.degraded:
        may_ask = not _trusted_target(service, parsed)
        try:
            outcome = service.decide(parsed.request, size, trace_id, may_ask=may_ask, defers=defers)
            return outcome, None
        except Exception:
            logger.exception("The model failed")
    return service.decide_by_rules(parsed.request, trace_id), parsed.degraded or "model_failed"


def _trusted_target(service: Service, parsed: _ProxiedRequest) -> str | None:
    if not (service.settings.trust_target and parsed.target):
        return None
    ruled_out = agents_ruled_out(parsed.request, service.live.router.policy)
    return None if parsed.target in ruled_out else parsed.target


def _parse(body: bytearray | None, size: int, request: Request) -> _ProxiedRequest:
    if body is None:
        return _ProxiedRequest(_for_tenant(_NO_REQUEST, request.headers), "body_too_large")
    try:
        fields = decode_json(inflated(body, size))
        route_request = RouteRequest.parse(fields).model_copy(update=_FIXED_OPTIONS)
    except RequestError:
        return _ProxiedRequest(_for_tenant(_NO_REQUEST, request.headers), "unreadable_body")
    # The task's owner must get such a message, and no word in it says who that is.
    degraded = "a2a_task" if a2a_task_of(fields) else None
    target = envelope_target_of(fields)
    return _ProxiedRequest(_for_tenant(route_request, request.headers), degraded, target)


def _for_tenant(route_request: RouteRequest, headers: Headers) -> RouteRequest:
    """Each header line narrows the choice, so a client's own line cannot widen the proxy's."""
    try:
        for line in filter(None, headers.getlist("x-reach-agents")):
            route_request = route_request.narrowed(agents=_names_in(line))
        for line in filter(None, headers.getlist("x-reach-exclude")):
            route_request = route_request.narrowed(exclude=_names_in(line))
    except RequestError:  # too many names
        return route_request.narrowed(agents=[])
    return route_request


def _names_in(line: str) -> list[str]:
    """Names are percent-encoded, as in `x-agent`, or plain UTF-8 where the proxy allows that."""
    written = line.encode("latin-1").split(b",")
    return [unquote_to_bytes(name.strip()).decode(errors="replace") for name in written]


def _header_value(agent: str | None) -> str:
    if agent is None:
        return "-"
    return "%2D" if agent == "-" else quote(agent, safe="")
