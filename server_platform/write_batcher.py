"""Group commit: rows gather while one batch is being written, and go out together in the next."""

import asyncio
import logging
import threading
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable
from typing import Any, Generic, TypeVar

from server_platform.sqlite_file import StoreUnavailable

logger = logging.getLogger(__name__)

_Table = TypeVar("_Table")
_Row = TypeVar("_Row")


class WriteBatcher(Generic[_Table, _Row]):
    """One batch is written at a time, in order. Of rows with one key, only the last is written.

    A batch that fails comes again, even if it was committed, so `write` must be idempotent.
    """

    def __init__(
        self,
        write: Callable[[dict[_Table, list[_Row]], bool], Awaitable[Any]],
        limit: int,
        size: Callable[[_Row], int] = lambda row: 1,
    ) -> None:
        """`write` gets the rows, and whether to sync. A table may queue up to `limit` of `size`."""
        self.failure: str | None = None  # why the last batch failed
        self._write, self._limit, self._size = write, limit, size
        self._pending: defaultdict[_Table, dict[Any, _Row]] = defaultdict(dict)
        self._writing: dict[_Table, dict[Any, _Row]] = {}
        self._queued: Counter[_Table] = Counter()
        self._lock = threading.Lock()
        self._waiters: list[asyncio.Future[Any]] = []
        self._synced = False
        self._writer: asyncio.Task[None] | None = None

    def put_later(self, table: _Table, key: Any, row: _Row) -> bool:
        """Queue a row for the next flush, from any thread. Return False if the queue is full."""
        with self._lock:
            if key not in self._pending[table]:
                if self._queued[table] >= self._limit:
                    return False
                self._queued[table] += self._size(row)
            self._pending[table][key] = row
        return True

    async def put(self, table: _Table, key: Any, row: _Row, *, synced: bool = True) -> Any:
        """Return `write`'s result once the row would survive a kill or, if `synced`, power loss."""
        self._pending[table][key] = row
        self._synced |= synced
        try:
            return await self._next_batch()
        except StoreUnavailable:
            if self._pending[table].get(key) is row:  # a refused row must not be written later
                del self._pending[table][key]
            raise

    async def flush(self) -> None:
        """Write all pending rows. A failure is logged, and the next call tries again."""
        with self._lock:
            has_rows = any(self._pending.values())
        if self._writer or has_rows:
            await asyncio.gather(self._next_batch(), return_exceptions=True)

    def unwritten(self, table: _Table, key: Any) -> _Row | None:
        return self._pending[table].get(key) or self._writing.get(table, {}).get(key)

    def all_unwritten(self, table: _Table) -> list[_Row]:
        with self._lock:
            return list((self._writing.get(table, {}) | self._pending[table]).values())

    def _next_batch(self) -> asyncio.Future[Any]:
        self._waiters.append(written := asyncio.get_running_loop().create_future())
        self._writer = self._writer or asyncio.create_task(self._write_batches())
        return written

    async def _write_batches(self) -> None:
        while self._waiters:
            waiters, synced, self._waiters, self._synced = self._waiters, self._synced, [], False
            with self._lock:
                batch = self._writing = self._pending
                self._pending, sizes = defaultdict(dict), self._queued.copy()
            result, failure = None, None
            try:
                tables = {table: list(rows.values()) for table, rows in batch.items() if rows}
                result = await self._write(tables, synced)
            except StoreUnavailable as error:
                if not self.failure:
                    logger.warning("%s", error)
                failure, sizes = error, Counter()
                with self._lock:
                    for table, rows in batch.items():
                        self._pending[table] = rows | self._pending[table]
            except Exception:  # a row that can never be written must not block those after it
                logger.exception("Rows could not be written")
                failure = StoreUnavailable("Some rows could not be written to the store.")
            with self._lock:
                self._queued -= sizes
            self._writing, self.failure = {}, str(failure) if failure else None
            for written in waiters:
                if not written.done():
                    written.set_exception(failure) if failure else written.set_result(result)
            await asyncio.sleep(0)  # refused writers now withdraw their rows
        self._writer = None
