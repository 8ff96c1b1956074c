"""Takes decisions off the request's path, and writes them in batches."""

import asyncio
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import NamedTuple

from router_model import Decision, RouteRequest
from server_platform.periodic import periodically
from server_platform.sqlite_file import StoreUnavailable
from server_platform.write_batcher import WriteBatcher
from serving.runtime.live_router import LiveRouter
from serving.runtime.settings import Settings
from serving.store import agents, decisions, labels
from serving.store.database import Store, is_masked
from serving.store.embeddings import candidates_of, dispute
from serving.store.stored_request import StoredRequest, to_stored

_FLUSH_INTERVAL_S = 0.1
_MAINTAIN_EVERY_S = 0.25
_CHECK_EVERY_S = 1  # it saves the log of a file that was moved, which must not wait for a write
_FLUSH_TIMEOUT_S = 0.5
_EXPIRE_EVERY_S = 60
_MAX_BUFFERED_CHARACTERS = 16 << 20
_ROW_CHARACTERS = 200  # besides its request
_ROWS_PER_TRANSACTION = 2000
_QUEUE = "records"


class _Record(NamedTuple):
    row: decisions.DecisionRow
    label: labels.Label | None = None  # a language model's, which is stored in the row's place

    def size(self) -> int:
        return _ROW_CHARACTERS + sum(len(value) for value in self.row.request if value)


class Recorder:
    """While the store cannot be written, decisions wait, and those past a limit are dropped."""

    def __init__(
        self, store: Store, settings: Settings, live: LiveRouter, on_drop: Callable[[], None]
    ) -> None:
        self.store = store
        self.masked = is_masked(store, asked=settings.mask)
        self._retention_s = settings.retention_days * 86_400
        self._live, self._on_drop = live, on_drop
        self._remembered: object = None
        self._batcher = WriteBatcher(self._write, _MAX_BUFFERED_CHARACTERS, _Record.size)
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="store")
        self._next_expiry, self._has_stale_log = 0.0, False

    @property
    def failure(self) -> str | None:
        return self._batcher.failure

    def stored(self, request: RouteRequest) -> StoredRequest:
        return to_stored(request, masked=self.masked, fields=self._live.bundle.context_fields)

    def record(
        self, request: RouteRequest, decision: Decision, label: labels.Label | None = None
    ) -> None:
        """The row is made here, so that its cost counts in the request's queue."""
        stored = self.stored(request)
        row = decisions.decision_row(stored, decision, time.time(), masked=self.masked)
        if not self._batcher.put_later(_QUEUE, (row.decision_id, label), _Record(row, label)):
            self._on_drop()

    def record_model_label(self, request: RouteRequest, decision: Decision, agent: str) -> None:
        lead = dispute(candidates_of(decision), agent, self._live.bundle.policy)
        self.record(request, decision, labels.Label(agent, by_model=True, dispute=lead))

    @contextmanager
    def running(self) -> Iterator[None]:
        with suppress(StoreUnavailable):
            self._maintain()
        with (
            periodically(_FLUSH_INTERVAL_S, self._batcher.flush),
            periodically(_MAINTAIN_EVERY_S, self._maintain),
            periodically(_CHECK_EVERY_S, self.store.check),
        ):
            yield
        with suppress(StoreUnavailable):
            self._thread.submit(self._insert, self._batcher.all_unwritten(_QUEUE)).result()
        self.store.close()

    async def _write(self, batch: dict[str, list[_Record]], synced: bool) -> None:
        await asyncio.wrap_future(self._thread.submit(self._insert, batch.get(_QUEUE, [])))

    def _insert(self, records: list[_Record]) -> None:
        for first in range(0, len(records), _ROWS_PER_TRANSACTION):
            some = records[first : first + _ROWS_PER_TRANSACTION]
            with self.store.writing(timeout_s=_FLUSH_TIMEOUT_S, synced=False) as connection:
                decisions.insert(connection, [row for row, label in some if not label])
                for row, label in some:
                    if label and row.at > decisions.forgotten_at(connection, [row.request])[0]:
                        labels.add(connection, row.request, label, row.decision_id)

    def _maintain(self) -> None:
        self.masked = is_masked(self.store)  # an import may have turned it on
        if (policy := self._live.router.policy) is not self._remembered:
            with self.store.writing(timeout_s=_FLUSH_TIMEOUT_S, synced=False) as connection:
                agents.remember_names(connection, self._live.router)
            self._remembered = policy
        if time.monotonic() >= self._next_expiry:
            with self.store.writing(timeout_s=_FLUSH_TIMEOUT_S, synced=False) as connection:
                deleted = decisions.expire(connection, time.time() - self._retention_s)
            self._has_stale_log |= deleted > 0
            if deleted < decisions.EXPIRY_BATCH:
                self._next_expiry = time.monotonic() + min(_EXPIRE_EVERY_S, self._retention_s)
                self._has_stale_log = self._has_stale_log and not self.store.clear_log()
