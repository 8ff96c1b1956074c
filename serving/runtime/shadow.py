"""A second model that scores live traffic, and decides nothing."""

import time
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from router_model import Decision, RouteRequest
from serving.platform.periodic import periodically
from serving.platform.sqlite_file import StoreUnavailable
from serving.runtime.live_router import LiveRouter
from serving.store.database import Store

_PAUSE_S = 0.2
_BACKLOG = 50  # requests. Under load it scores a sample, so that it never holds routing up.


class Shadow:
    def __init__(self, live: LiveRouter, store: Store) -> None:
        self.live = live
        self._store = store
        self._waiting: deque[tuple[RouteRequest, Decision]] = deque(maxlen=_BACKLOG)

    def offer(self, request: RouteRequest, decision: Decision) -> None:
        self._waiting.append((request, decision))

    @contextmanager
    def running(self) -> Iterator[None]:
        with self.live.following(), periodically(_PAUSE_S, self._score):
            yield

    def _score(self) -> None:
        router, now = self.live.router, time.time()
        compared: Counter[str | None] = Counter()
        differed: Counter[str | None] = Counter()
        disagreements = []
        for request, decision in [self._waiting.popleft() for _ in range(len(self._waiting))]:
            own = router.route(request, explain=False, split=False)
            compared[decision.model_version] += 1
            if own.agent != decision.agent:
                differed[decision.model_version] += 1
                disagreements.append(
                    (now, decision.decision_id, own.model_version, own.agent, own.confidence)
                )
        if not compared:
            return
        shadow = router.manifest.model_version
        # The recorder reports a store that fails.
        with suppress(StoreUnavailable), self._store.writing(synced=False) as connection:
            connection.executemany(
                "INSERT INTO shadow_counts AS counts VALUES (?, ?, ?, ?, ?) "
                "ON CONFLICT (live, shadow) DO UPDATE SET at = excluded.at, "
                "compared = counts.compared + excluded.compared, "
                "differed = counts.differed + excluded.differed",
                [(live, shadow, now, count, differed[live]) for live, count in compared.items()],
            )
            connection.executemany(
                "INSERT INTO disagreements (at, decision_id, shadow, agent, confidence) "
                "VALUES (?, ?, ?, ?, ?)",
                disagreements,
            )
