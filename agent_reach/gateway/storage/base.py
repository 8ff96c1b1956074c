"""What both stores offer, and the batching of writes that they share."""

import asyncio
import logging
from abc import ABC, abstractmethod
from collections import defaultdict
from typing import Any

from agent_reach.gateway.storage.tables import Row, Table
from serving.platform.sqlite_file import StoreUnavailable

logger = logging.getLogger(__name__)

_MAX_WAITING = 20_000  # rows of a table

Batch = defaultdict[Table, dict[Any, Row]]  # by key, so only a row's last version is written


class State(ABC):
    """Every call may raise `StoreUnavailable`. One batch is written at a time, in order."""

    shared = False  # whether other processes use it at the same time

    def __init__(self) -> None:
        self.failing = False
        self._waiting: Batch = defaultdict(dict)
        self._writing: Batch = defaultdict(dict)
        self._awaited: list[asyncio.Future[None]] = []
        self._synced = False
        self._writer: asyncio.Task[None] | None = None

    def put_later(self, table: Table, row: Row) -> None:
        """With the next batch, and again until that works. Rows past a limit are dropped."""
        if len(rows := self._waiting[table]) < _MAX_WAITING:
            rows[table.key_of(row)] = row

    async def put(self, table: Table, row: Row, *, synced: bool = True) -> None:
        """Stored when it returns: against a killed process and, if `synced`, a power cut."""
        key = table.key_of(row)
        self._waiting[table][key] = row
        self._synced |= synced
        try:
            await self._next_batch()
        except StoreUnavailable:
            if self._waiting[table].get(key) is row:  # whoever is told "no" must not get it later
                del self._waiting[table][key]
            raise

    async def flush(self) -> None:
        """Write all that was put. A failure is logged, and tried again by the next call."""
        if self._writer or any(self._waiting.values()):
            await asyncio.gather(self._next_batch(), return_exceptions=True)

    async def get(self, table: Table, key: Any) -> Row | None:
        if row := self._unwritten(table, key):
            return row
        row = await self._load(table, key)
        return self._unwritten(table, key) or row

    async def claim(self, table: Table, row: Row) -> Row | None:
        """The row that already has this key. With none, the key is now this process's."""
        return await self.get(table, table.key_of(row))

    def _unwritten(self, table: Table, key: Any) -> Row | None:
        return self._waiting[table].get(key) or self._writing[table].get(key)

    def _next_batch(self) -> asyncio.Future[None]:
        self._awaited.append(written := asyncio.get_running_loop().create_future())
        self._writer = self._writer or asyncio.create_task(self._write_batches())
        return written

    async def _write_batches(self) -> None:
        while self._awaited:
            awaited, synced, self._awaited, self._synced = self._awaited, self._synced, [], False
            batch = self._writing = self._waiting
            self._waiting, failure = defaultdict(dict), None
            try:
                await self._write({t: list(r.values()) for t, r in batch.items() if r}, synced)
            except StoreUnavailable as error:
                if not self.failing:
                    logger.warning("%s", error)
                failure = error
                for table, rows in batch.items():
                    self._waiting[table] = rows | self._waiting[table]
            except Exception:  # a row that can never be written must not block those after it
                logger.exception("Rows could not be written")
                failure = StoreUnavailable("The gateway's state could not be written.")
            self._writing, self.failing = defaultdict(dict), failure is not None
            for written in awaited:
                if not written.done():
                    written.set_exception(failure) if failure else written.set_result(None)
            await asyncio.sleep(0)  # those who were refused take their rows back
        self._writer = None

    @abstractmethod
    async def _write(self, rows: dict[Table, list[Row]], synced: bool) -> None: ...

    @abstractmethod
    async def _load(self, table: Table, key: Any) -> Row | None: ...

    @abstractmethod
    async def delete(self, table: Table, row: Row) -> None:
        """`row` needs only the columns of the key."""

    @abstractmethod
    async def group(self, table: Table, value: str) -> list[Row]:
        """The written rows whose key begins with this value."""

    @abstractmethod
    async def newest(
        self, table: Table, limit: int, before: float = float("inf"), **wanted: str
    ) -> list[Row]:
        """Written rows, the newest first."""

    @abstractmethod
    async def adopt(self, table: Table) -> list[Row]:
        """The open rows of processes that have died. Each is given out once."""

    @abstractmethod
    async def expire(self, days: float) -> None: ...
