"""A second model that scores live traffic, and decides nothing."""

import time
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from router_model import Decision, Router, RouteRequest
from server_platform.periodic import periodically
from serving.runtime.live_router import LiveRouter
from serving.store.database import Connection, Store

_INTERVAL_S = 0.2
_BACKLOG = 50  # under load only a sample of requests is scored, so that routing never waits
_BACKLOG_BYTES = 4 << 20  # of their bodies, which no other budget counts once they are answered


class Shadow:
    def __init__(self, live: LiveRouter, store: Store) -> None:
        self.live = live
        self._store = store
        self._waiting: deque[tuple[RouteRequest, Decision]] = deque(maxlen=_BACKLOG)
        self._offered_bytes = 0  # since the last sample was taken

    def offer(self, request: RouteRequest, decision: Decision, size: int) -> None:
        if self._offered_bytes < _BACKLOG_BYTES:
            self._offered_bytes += size
            self._waiting.append((request, decision))

    @contextmanager
    def running(self) -> Iterator[None]:
        with self.live.watching(), periodically(_INTERVAL_S, self._score):
            yield

    def _score(self) -> None:
        router = self.live.router
        sample = [self._waiting.popleft() for _ in range(len(self._waiting))]
        self._offered_bytes = 0
        pairs = [
            (decision, router.route(request, explain=False, split=False))
            for request, decision in sample
        ]
        if pairs:
            with self._store.writing(synced=False) as connection:
                record_comparisons(connection, router, pairs)


def record_comparisons(
    connection: Connection, router: Router, pairs: Sequence[tuple[Decision, Decision]]
) -> None:
    """Each pair is the live model's decision and that of `router`, for one request."""
    now, shadow, today = time.time(), router.manifest.model_version, router.policy.labels.current
    differing = [
        (live, other) for live, other in pairs if (live.agent and today(live.agent)) != other.agent
    ]
    compared = Counter(live.model_version for live, _ in pairs)
    differed = Counter(live.model_version for live, _ in differing)
    connection.executemany(
        "INSERT INTO shadow_counts AS counts VALUES (?, ?, ?, ?, ?) "
        "ON CONFLICT (live, shadow) DO UPDATE SET at = excluded.at, "
        "compared = counts.compared + excluded.compared, "
        "differed = counts.differed + excluded.differed",
        [(version, shadow, now, count, differed[version]) for version, count in compared.items()],
    )
    connection.executemany(
        "INSERT INTO disagreements (at, decision_id, shadow, agent, source, confidence) "
        "VALUES (?, ?, ?, ?, ?, ?)",
        [
            (now, live.decision_id, shadow, other.agent, other.source, other.confidence)
            for live, other in differing
        ],
    )
