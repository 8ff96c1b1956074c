"""Takes decisions off the request's path, and writes them in batches."""

import logging
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice

from router_model import Decision, Router, RouteRequest
from server_platform.periodic import periodically
from server_platform.sqlite_file import StoreUnavailable
from serving.runtime.live_router import LiveRouter
from serving.runtime.settings import Settings
from serving.store import agent_names
from serving.store.database import Store
from serving.store.decisions import DecisionRow, decision_row, expire, insert

logger = logging.getLogger(__name__)

_FLUSH_INTERVAL_S = 0.1
_FLUSH_TIMEOUT_S = 0.5
_EXPIRE_EVERY_S = 60
_MAX_BUFFERED_CHARACTERS = 16 << 20
_ROWS_PER_TRANSACTION = 2000


class Recorder:
    """While the store cannot be written, the newest decisions wait, and the oldest are dropped."""

    def __init__(
        self, store: Store, settings: Settings, live: LiveRouter, on_drop: Callable[[], None]
    ) -> None:
        self.store = store
        self.masked = settings.mask
        self.failure: str | None = None  # why the last write failed
        self._retention_s = settings.retention_days * 86_400
        self._live, self._on_drop = live, on_drop
        self._remembered: Router | None = None
        self._incoming: deque[DecisionRow] = deque()
        self._buffer: deque[DecisionRow] = deque()
        self._characters = 0
        self._next_expiry = 0.0

    def record(self, request: RouteRequest, decision: Decision) -> None:
        """The row is made here, so that its cost counts in the request's queue."""
        self._incoming.append(decision_row(request, decision, time.time(), masked=self.masked))

    @contextmanager
    def running(self) -> Iterator[None]:
        with periodically(_FLUSH_INTERVAL_S, self._flush):
            yield
        self._flush()

    def _flush(self) -> None:
        self._buffer_incoming()
        try:
            while self._buffer:
                rows = list(islice(self._buffer, _ROWS_PER_TRANSACTION))
                with self.store.writing(timeout_s=_FLUSH_TIMEOUT_S, synced=False) as connection:
                    insert(connection, rows)
                for _ in rows:
                    self._remove_oldest()
            self._remember_agents()
            self._expire()
        except StoreUnavailable as error:
            if not self.failure:
                logger.warning("%s Routing goes on.", error)
            self.failure = str(error)
        else:
            self.failure = None

    def _buffer_incoming(self) -> None:
        for _ in range(len(self._incoming)):
            self._buffer.append(self._incoming.popleft())
            self._characters += _size(self._buffer[-1])
            while self._characters > _MAX_BUFFERED_CHARACTERS:
                self._remove_oldest()
                self._on_drop()

    def _remove_oldest(self) -> None:
        self._characters -= _size(self._buffer.popleft())

    def _remember_agents(self) -> None:
        if (router := self._live.router) is not self._remembered:
            with self.store.writing(timeout_s=_FLUSH_TIMEOUT_S, synced=False) as connection:
                agent_names.remember(connection, router)
            self._remembered = router

    def _expire(self) -> None:
        if time.monotonic() < self._next_expiry:
            return
        with self.store.writing(timeout_s=_FLUSH_TIMEOUT_S, synced=False) as connection:
            more = expire(connection, time.time() - self._retention_s)
        if not more:
            self._next_expiry = time.monotonic() + min(_EXPIRE_EVERY_S, self._retention_s)


def _size(row: DecisionRow) -> int:
    return sum(len(value) for value in row if isinstance(value, str))
