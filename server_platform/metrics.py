"""Prometheus metrics, summed over the workers."""

import os
from functools import lru_cache, partial

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest, multiprocess

from router_model import Decision

_CACHED_SERIES = 4096
_TENTHS = [tenth / 10 for tenth in range(1, 11)]
_SECONDS = (0.001, 0.002, 0.003, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)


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
