"""The interface of a state store, and the write batching that all backends share."""

import asyncio
import logging
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import AsyncGenerator
from typing import Any

from agent_reach.gateway.storage.query import Query
from agent_reach.gateway.storage.tables import Row, Table
from server_platform.sqlite_file import StoreUnavailable

logger = logging.getLogger(__name__)

_MAX_PENDING = 20_000  # rows for each table
PAGE_ROWS = 128  # how many rows a search holds at a time

Batch = defaultdict[Table, dict[Any, Row]]  # by key, so only a row's last version is written
Lost = set[tuple[Table, Any]]  # the keys of rows that were not written, since they are another's


class ClaimLost(Exception):
    """Another replica took this one for dead, and has adopted the row."""


class StateStore(ABC):
    """Every call may raise `StoreUnavailable`. One batch is written at a time, in order."""

    shared = False  # whether other processes use it at the same time

    def __init__(self) -> None:
        self.failing = False
        self._pending: Batch = defaultdict(dict)
        self._writing: Batch = defaultdict(dict)
        self._waiters: list[asyncio.Future[Lost]] = []
        self._synced = False
        self._writer: asyncio.Task[None] | None = None

    async def is_writable(self) -> bool:
        return not self.failing

    def put_later(self, table: Table, row: Row) -> None:
        """Queues a row for the next batch, and retries it. Rows past a limit are dropped."""
        if len(rows := self._pending[table]) < _MAX_PENDING:
            rows[table.key_of(row)] = row

    async def put(self, table: Table, row: Row, *, synced: bool = True) -> None:
        """Returns once the row would survive a killed process and, if `synced`, a power cut."""
        key = table.key_of(row)
        self._pending[table][key] = row
        self._synced |= synced
        try:
            if (table, key) in await self._next_batch():
                raise ClaimLost
        except StoreUnavailable:
            if self._pending[table].get(key) is row:  # a refused row must not be written later
                del self._pending[table][key]
            raise

    async def put_eventually(self, table: Table, row: Row, *, synced: bool = True) -> None:
        """For the record of what has already happened: a failed write is retried, not raised."""
        try:
            await self.put(table, row, synced=synced)
        except StoreUnavailable:
            self.put_later(table, row)

    async def flush(self) -> None:
        """Writes all pending rows. A failure is logged, and the next call tries again."""
        if self._writer or any(self._pending.values()):
            await asyncio.gather(self._next_batch(), return_exceptions=True)

    async def get(self, table: Table, key: Any) -> Row | None:
        if row := self._unwritten(table, key):
            return row
        row = await self._load(table, key)
        return self._unwritten(table, key) or row

    async def claim(self, table: Table, row: Row) -> Row | None:
        """Returns the row that already has this key, or None if this process now owns the key."""
        return await self.get(table, table.key_of(row))

    def _unwritten(self, table: Table, key: Any) -> Row | None:
        return self._pending[table].get(key) or self._writing[table].get(key)

    def _next_batch(self) -> asyncio.Future[Lost]:
        self._waiters.append(written := asyncio.get_running_loop().create_future())
        self._writer = self._writer or asyncio.create_task(self._write_batches())
        return written

    async def _write_batches(self) -> None:
        while self._waiters:
            waiters, synced, self._waiters, self._synced = self._waiters, self._synced, [], False
            batch = self._writing = self._pending
            self._pending, failure, lost = defaultdict(dict), None, Lost()
            try:
                tables = {table: list(rows.values()) for table, rows in batch.items() if rows}
                lost = await self._write(tables, synced)
            except StoreUnavailable as error:
                if not self.failing:
                    logger.warning("%s", error)
                failure = error
                for table, rows in batch.items():
                    self._pending[table] = rows | self._pending[table]
            except Exception:  # a row that can never be written must not block those after it
                logger.exception("Rows could not be written")
                failure = StoreUnavailable("The gateway's state could not be written.")
            self._writing, self.failing = defaultdict(dict), failure is not None
            for written in waiters:
                if not written.done():
                    written.set_exception(failure) if failure else written.set_result(lost)
            await asyncio.sleep(0)  # refused writers now withdraw their rows
        self._writer = None

    @abstractmethod
    async def _write(self, rows: dict[Table, list[Row]], synced: bool) -> Lost: ...

    @abstractmethod
    async def _load(self, table: Table, key: Any) -> Row | None: ...

    @abstractmethod
    async def swap(self, table: Table, key: str, expected: bytes | None, row: Row | None) -> bool:
        """Replaces a key-value row if its value is still `expected`. None stands for no row."""

    @abstractmethod
    async def delete(self, table: Table, row: Row) -> None:
        """`row` needs only the columns of the key."""

    @abstractmethod
    async def group(self, table: Table, value: str) -> list[Row]:
        """Returns the written rows whose key begins with this value."""

    @abstractmethod
    async def newest(self, table: Table, limit: int) -> list[Row]:
        """Returns written rows, the newest first."""

    @abstractmethod
    def search(self, table: Table, query: Query) -> AsyncGenerator[Row, None]:
        """Yields the written rows that match, by their position and the newest first."""

    @abstractmethod
    async def adopt(self, table: Table) -> list[Row]:
        """Returns the open rows of processes that have died. Each row is returned only once."""

    @abstractmethod
    async def expire(self, days: float) -> None: ...
