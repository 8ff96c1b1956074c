"""Prometheus metrics, summed over the workers."""

import os
from functools import lru_cache

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest, multiprocess

from router_model import Decision

_CACHED_SERIES = 4096
_LATENCY_BUCKETS = (0.001, 0.002, 0.003, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)


class Metrics:
    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()
        self._requests = Counter(
            "reach_requests", "HTTP requests.", ["route", "status"], registry=registry
        )
        self._seconds = Histogram(
            "reach_request_seconds",
            "Time to answer.",
            ["route"],
            buckets=_LATENCY_BUCKETS,
            registry=registry,
        )
        self._decisions = Counter(
            "reach_decisions", "Decisions.", ["agent", "source", "reason"], registry=registry
        )
        self._confidence = Histogram(
            "reach_confidence",
            "Confidence of the first candidate.",
            buckets=[tenth / 10 for tenth in range(1, 11)],
            registry=registry,
        )
        self._unrecorded = Counter(
            "reach_unrecorded_decisions", "Dropped while the store failed.", registry=registry
        )
        # Finding a series by its labels takes longer than counting in it.
        self._requests_series = lru_cache(_CACHED_SERIES)(self._requests.labels)
        self._seconds_series = lru_cache(_CACHED_SERIES)(self._seconds.labels)
        self._decisions_series = lru_cache(_CACHED_SERIES)(self._decisions.labels)

    def count_unrecorded(self) -> None:
        self._unrecorded.inc()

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
