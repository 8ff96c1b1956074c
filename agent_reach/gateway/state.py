"""The gateway's state on disk. One thread writes, so writes keep their order."""

import asyncio
import logging
import sqlite3
import time
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files
from pathlib import Path
from typing import Any

from router_model.sqlite_file import Format, SqliteFile, StoreUnavailable, insert_rows

logger = logging.getLogger(__name__)

FORMAT = Format(
    name="gateway state",
    application_id=int.from_bytes(b"RRGW"),
    scripts=[files(__package__).joinpath("schema.sql").read_text(encoding="utf-8")],
)

_MAX_WAITING = 20_000  # rows of a table
_EXPIRED_AT_ONCE = 2000
_EXPIRING = {"tasks": "ended_at < ?1", "spans": "1", "a2a_tasks": "1"}

Rows = dict[str, list[Sequence[Any]]]  # by table


class State:
    def __init__(self, path: Path, *, create: bool) -> None:
        self._file = SqliteFile(path, FORMAT, create=create)
        self._writer = ThreadPoolExecutor(1, thread_name_prefix="state")
        self._waiting: Rows = defaultdict(list)
        self._failing = False
        self._flushing = asyncio.Lock()

    def read(self, query: str, *values: Any) -> list[sqlite3.Row]:
        """A reader never waits for the writer, so a lookup by key may run on the event loop."""
        with self._file.reading() as connection:
            return connection.execute(query, values).fetchall()

    async def write(self, statement: str, *values: Any) -> int:
        """On disk when it returns, with the number of rows that changed."""

        def run() -> int:
            with self._file.writing() as connection:
                return connection.execute(statement, values).rowcount

        # Shielded, so that a cancelled task's last word is still written.
        return await asyncio.shield(asyncio.wrap_future(self._writer.submit(run)))

    async def put(self, table: str, row: Sequence[Any]) -> None:
        await self.write(f"REPLACE INTO {table} VALUES ({','.join('?' * len(row))})", *row)

    def put_later(self, table: str, row: Sequence[Any]) -> None:
        """With the next `flush`. While the disk fails, rows past a limit are dropped."""
        if len(self._waiting[table]) < _MAX_WAITING:
            self._waiting[table].append(row)

    async def flush(self) -> bool:
        """Says whether all that was put before is on disk now."""
        async with self._flushing:
            return await self._flush()

    async def _flush(self) -> bool:
        batch, self._waiting = self._waiting, defaultdict(list)

        def run() -> None:
            with self._file.writing(synced=False) as connection:
                for table, rows in batch.items():
                    insert_rows(connection, f"REPLACE INTO {table}", rows)

        try:
            if batch:
                await asyncio.wrap_future(self._writer.submit(run))
            self._failing = False
        except StoreUnavailable as error:
            if not self._failing:
                logger.warning("%s", error)
            self._failing = True
            for table, rows in batch.items():
                self._waiting[table] = (rows + self._waiting[table])[:_MAX_WAITING]
        return not self._failing

    async def expire(self, days: float) -> None:
        """Grants, feedback and the audit log stay."""
        for table, condition in _EXPIRING.items():
            old = f"SELECT rowid FROM {table} WHERE at < ?1 AND {condition}"
            statement = f"DELETE FROM {table} WHERE rowid IN ({old} LIMIT {_EXPIRED_AT_ONCE})"
            while await self.write(statement, time.time() - days * 86_400):
                pass
