"""Middleware that gives every request a trace id, and logs and counts it."""

import re
import time
from collections.abc import Awaitable
from operator import attrgetter

from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from router_model.schema.decision import Decision, new_trace_id
from server_platform.logs import log_access
from server_platform.metrics import Metrics

_USABLE_TRACE_ID = re.compile(r"[ -~]{1,256}")
_PROBES = {"/healthz", "/readyz", "/metrics"}
_LOGGED = ("decision_id", "agent", "source", "reason", "confidence", "model_version")
_logged_values = attrgetter(*_LOGGED)


def log_decision(request: Request, decision: Decision) -> None:
    request.scope["state"]["log_fields"].update(zip(_LOGGED, _logged_values(decision), strict=True))


class TracingMiddleware:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app = app
        self._metrics = metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started = time.perf_counter()
        offered = Headers(scope=scope).get("x-trace-id", "").strip()
        trace_id = offered if _USABLE_TRACE_ID.fullmatch(offered) else new_trace_id()
        fields = {"trace_id": trace_id, "method": scope["method"], "status": 500}
        scope.setdefault("state", {}).update(trace_id=trace_id, log_fields=fields)

        def send_traced(message: Message) -> Awaitable[None]:
            if message["type"] == "http.response.start":
                fields["status"] = message["status"]
                # A handler may have found another id in the body.
                header = b"x-trace-id", fields["trace_id"].encode()
                message["headers"] = [*message["headers"], header]
            return send(message)

        try:
            await self._app(scope, receive, send_traced)
        finally:
            seconds = time.perf_counter() - started
            # The label is the route's pattern, since a path is the caller's text and unbounded.
            route = getattr(scope.get("route"), "path", "other")
            self._metrics.count_request(route, fields["status"], seconds)
            if route not in _PROBES and not scope["state"].get("unlogged"):
                fields.update(route=route, ms=round(seconds * 1000, 2))
                log_access("request", fields)
