"""Trace ids, the access log's entries, and Prometheus metrics summed over the workers."""

import os
import re
import time
from collections.abc import Awaitable
from functools import lru_cache, partial
from operator import attrgetter

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest, multiprocess
from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from router_model.schema.decision import Decision, new_trace_id
from server_platform.logs import log_access

_CACHED_SERIES = 4096
_TENTHS = [tenth / 10 for tenth in range(1, 11)]
_SECONDS = (0.001, 0.002, 0.003, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)
_USABLE_TRACE_ID = re.compile(r"[ -~]{1,256}")
_PROBES = {"/healthz", "/readyz", "/metrics"}
_LOGGED = ("decision_id", "agent", "source", "reason", "confidence", "model_version")
_logged_values = attrgetter(*_LOGGED)


class Metrics:
    def __init__(self) -> None:
        self._registry = CollectorRegistry()
        counter = partial(Counter, registry=self._registry)
        histogram = partial(Histogram, registry=self._registry)
        requests = counter("reach_requests", "HTTP requests.", ["route", "status"])
        seconds = histogram("reach_request_seconds", "Time to answer.", ["route"], buckets=_SECONDS)
        decisions = counter("reach_decisions", "Decisions.", ["agent", "source", "reason"])
        self._confidence = histogram(
            "reach_confidence", "Confidence of the first candidate.", buckets=_TENTHS
        )
        self.unrecorded = counter("reach_unrecorded_decisions", "Dropped while the store failed.")
        self._llm = counter("reach_llm_questions", "Questions for --llm.", ["outcome"])
        # Finding a series by its labels takes longer than counting in it.
        self._requests_series = lru_cache(_CACHED_SERIES)(requests.labels)
        self._seconds_series = lru_cache(_CACHED_SERIES)(seconds.labels)
        self._decisions_series = lru_cache(_CACHED_SERIES)(decisions.labels)

    def count_llm(self, outcome: str) -> None:
        self._llm.labels(outcome).inc()

    def count_request(self, route: str, status: int, seconds: float) -> None:
        self._requests_series(route, status).inc()
        self._seconds_series(route).observe(seconds)

    def count_decision(self, decision: Decision) -> None:
        self._decisions_series(decision.agent or "-", decision.source, decision.reason).inc()
        self._confidence.observe(decision.confidence)

    def render(self) -> bytes:
        if "PROMETHEUS_MULTIPROC_DIR" not in os.environ:
            return generate_latest(self._registry)
        all_workers = CollectorRegistry()
        multiprocess.MultiProcessCollector(all_workers)  # type: ignore[no-untyped-call]
        return generate_latest(all_workers)


def log_decision(request: Request, decision: Decision) -> None:
    request.scope["state"]["log_fields"].update(zip(_LOGGED, _logged_values(decision), strict=True))


class TracingMiddleware:
    """Gives every request a trace id, and logs and counts it."""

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
