"""The state in a SQLite file, which only one gateway may use."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from operator import itemgetter
from pathlib import Path
from typing import Any

from agent_reach.gateway.storage.base import StateStore
from agent_reach.gateway.storage.migrations import SQLITE_FORMAT
from agent_reach.gateway.storage.tables import EXPIRING, Row, Table
from serving.platform.sqlite_file import SqliteFile, insert_rows

_EXPIRE_BATCH = 2000
_MAX_GROUP = 10_000


class SqliteStore(StateStore):
    def __init__(self, path: Path, *, create: bool) -> None:
        super().__init__()
        self._file = SqliteFile(path, SQLITE_FORMAT, create=create)
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="state")
        self._adopted: set[Table] = set()

    def _read(self, table: Table, condition: str, *values: Any) -> list[Row]:
        """A reader never waits for the writer, so a lookup by key may run on the event loop."""
        with self._file.reading() as connection:
            found = connection.execute(f"SELECT * FROM {table.name} WHERE {condition}", values)
            return list(map(dict, found))

    async def _execute(self, statement: str, *values: Any) -> int:
        def run() -> int:
            with self._file.writing() as connection:
                return connection.execute(statement, values).rowcount

        return await asyncio.wrap_future(self._thread.submit(run))

    async def _write(self, rows: dict[Table, list[Row]], synced: bool) -> None:
        values = {
            t: list(map(itemgetter(*t.columns), table_rows)) for t, table_rows in rows.items()
        }

        def run() -> None:
            with self._file.writing(synced=synced) as connection:
                for table, table_rows in values.items():
                    insert_rows(connection, f"REPLACE INTO {table.name}", table_rows)

        await asyncio.wrap_future(self._thread.submit(run))

    async def _load(self, table: Table, key: Any) -> Row | None:
        return next(iter(self._read(table, "id = ?", key)), None)

    async def delete(self, table: Table, row: Row) -> None:
        condition = " AND ".join(f"{name} = ?" for name in table.key)
        await self._execute(f"DELETE FROM {table.name} WHERE {condition}", *map(row.get, table.key))

    async def group(self, table: Table, value: str) -> list[Row]:
        return self._read(table, f"{table.key[0]} = ? LIMIT {_MAX_GROUP}", value)

    async def newest(
        self, table: Table, limit: int, before: float = float("inf"), **filters: str
    ) -> list[Row]:
        clauses = "".join(f" AND {name} = ?" for name in filters)
        condition = f"at < ?{clauses} ORDER BY at DESC LIMIT ?"
        return await asyncio.to_thread(
            self._read, table, condition, before, *filters.values(), limit
        )

    async def adopt(self, table: Table) -> list[Row]:
        """The rows that are open at the start belong to the previous process."""
        rows = [] if table in self._adopted else self._read(table, table.open_sql)
        self._adopted.add(table)
        return rows

    async def expire(self, days: float) -> None:
        for table in EXPIRING:
            old = f"SELECT rowid FROM {table.name} WHERE at < ? AND NOT ({table.open_sql})"
            statement = f"DELETE FROM {table.name} WHERE rowid IN ({old} LIMIT {_EXPIRE_BATCH})"
            while await self._execute(statement, time.time() - days * 86_400):
                pass
