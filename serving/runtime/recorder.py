"""Takes decisions off the request's path, and writes them in batches."""

import asyncio
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

from router_model import Decision, Router, RouteRequest
from server_platform.periodic import periodically
from server_platform.sqlite_file import StoreUnavailable
from server_platform.write_batcher import WriteBatcher
from serving.runtime.live_router import LiveRouter
from serving.runtime.settings import Settings
from serving.store import agent_names
from serving.store.database import Store
from serving.store.decisions import EXPIRY_BATCH, DecisionRow, decision_row, expire, insert

_FLUSH_INTERVAL_S = 0.1
_FLUSH_TIMEOUT_S = 0.5
_EXPIRE_EVERY_S = 60
_MAX_BUFFERED_CHARACTERS = 16 << 20
_ROWS_PER_TRANSACTION = 2000


class Recorder:
    """While the store cannot be written, decisions wait, and those past a limit are dropped."""

    def __init__(
        self, store: Store, settings: Settings, live: LiveRouter, on_drop: Callable[[], None]
    ) -> None:
        self.store = store
        self.masked = settings.mask
        self._retention_s = settings.retention_days * 86_400
        self._live, self._on_drop = live, on_drop
        self._remembered: Router | None = None
        self._batcher = WriteBatcher(self._write, _MAX_BUFFERED_CHARACTERS, _size)
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="store")
        self._next_expiry, self._has_stale_log = 0.0, False

    @property
    def failure(self) -> str | None:
        return self._batcher.failure

    def record(self, request: RouteRequest, decision: Decision) -> None:
        """The row is made here, so that its cost counts in the request's queue."""
        row = decision_row(request, decision, time.time(), masked=self.masked)
        if not self._batcher.put_later("decisions", decision.decision_id, row):
            self._on_drop()

    @contextmanager
    def running(self) -> Iterator[None]:
        with (
            periodically(_FLUSH_INTERVAL_S, self._batcher.flush),
            periodically(_FLUSH_INTERVAL_S, self._maintain),
        ):
            yield
        with suppress(StoreUnavailable):
            self._insert(self._batcher.all_unwritten("decisions"))
        self.store.close()

    async def _write(self, rows: dict[str, list[DecisionRow]], synced: bool) -> None:
        await asyncio.wrap_future(self._thread.submit(self._insert, rows.get("decisions", [])))

    def _insert(self, rows: list[DecisionRow]) -> None:
        for first in range(0, len(rows), _ROWS_PER_TRANSACTION):
            with self.store.writing(timeout_s=_FLUSH_TIMEOUT_S, synced=False) as connection:
                insert(connection, rows[first : first + _ROWS_PER_TRANSACTION])

    def _maintain(self) -> None:
        if (router := self._live.router) is not self._remembered:
            with self.store.writing(timeout_s=_FLUSH_TIMEOUT_S, synced=False) as connection:
                agent_names.remember(connection, router)
            self._remembered = router
        if time.monotonic() < self._next_expiry:
            return
        with self.store.writing(timeout_s=_FLUSH_TIMEOUT_S, synced=False) as connection:
            deleted = expire(connection, time.time() - self._retention_s)
        if deleted < EXPIRY_BATCH:
            self._next_expiry = time.monotonic() + min(_EXPIRE_EVERY_S, self._retention_s)
            self._has_stale_log = (
                self._has_stale_log or deleted > 0
            ) and not self.store.clear_log()
        else:
            self._has_stale_log = True


def _size(row: DecisionRow) -> int:
    return sum(len(value) for value in row if isinstance(value, str))
