"""The state in a SQLite file, which only one gateway may use."""

import asyncio
import time
from collections.abc import AsyncGenerator, Sequence
from concurrent.futures import ThreadPoolExecutor
from operator import itemgetter
from pathlib import Path
from typing import Any

from agent_reach.gateway.storage.base import PAGE_ROWS, Lost, StateStore
from agent_reach.gateway.storage.migrations import SQLITE_FORMAT
from agent_reach.gateway.storage.query import Query, position_of
from agent_reach.gateway.storage.tables import EXPIRING, Row, Table
from server_platform.sqlite_file import Format, SqliteFile, StoreUnavailable, insert_rows

_EXPIRE_BATCH = 2000
_MAX_GROUP = 10_000


class _AsFound(Format):
    """A command that only reads must not migrate the file under an older, running gateway."""

    def pending(self, version: int, where: str) -> Sequence[str]:
        super().pending(version, where)  # this refuses a newer format
        return ()


class SqliteStore(StateStore):
    def __init__(self, path: Path, *, create: bool) -> None:
        super().__init__()
        kind = SQLITE_FORMAT if create else _AsFound(**vars(SQLITE_FORMAT))
        self._file = SqliteFile(path, kind, create=create)
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="state")
        self._adopted: set[Table] = set()

    async def is_writable(self) -> bool:
        try:
            await asyncio.to_thread(self._file.check)
        except StoreUnavailable:
            return False
        return True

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

    async def _write(self, rows: dict[Table, list[Row]], synced: bool) -> Lost:
        values = {
            t: list(map(itemgetter(*t.columns), table_rows)) for t, table_rows in rows.items()
        }

        def run() -> None:
            with self._file.writing(synced=synced) as connection:
                for table, table_rows in values.items():
                    insert_rows(connection, f"REPLACE INTO {table.name}", table_rows)

        await asyncio.wrap_future(self._thread.submit(run))
        return set()

    async def _load(self, table: Table, key: Any) -> Row | None:
        return next(iter(self._read(table, "id = ?", key)), None)

    async def swap(self, table: Table, key: str, expected: bytes | None, row: Row | None) -> bool:
        is_expected = f"(SELECT value FROM {table.name} WHERE id = ?1) IS ?2"
        if row is None:
            statement = f"DELETE FROM {table.name} WHERE id = ?1 AND {is_expected}"
            return bool(await self._execute(statement, key, expected))
        statement = f"REPLACE INTO {table.name} SELECT ?1, ?3, ?4 WHERE {is_expected}"
        return bool(await self._execute(statement, key, expected, row["at"], row["value"]))

    async def delete(self, table: Table, row: Row) -> None:
        condition = " AND ".join(f"{name} = ?" for name in table.key)
        await self._execute(f"DELETE FROM {table.name} WHERE {condition}", *map(row.get, table.key))

    async def group(self, table: Table, value: str) -> list[Row]:
        return self._read(table, f"{table.key[0]} = ? LIMIT {_MAX_GROUP}", value)

    async def newest(self, table: Table, limit: int) -> list[Row]:
        return await asyncio.to_thread(self._read, table, "1 ORDER BY at DESC LIMIT ?", limit)

    async def search(self, table: Table, query: Query) -> AsyncGenerator[Row, None]:
        text = " || ' ' || ".join(f"ifnull({name}, '')" for name in table.searched)
        clauses = [
            "at <= ?1 AND (at, id) < (?1, ?2) AND at >= ?",
            *(f"{name} = ?" for name in query.equal),
            *(f"instr(lower({text}), ?)" for _ in query.words),
        ]
        condition = f"{' AND '.join(clauses)} ORDER BY at DESC, id DESC LIMIT {PAGE_ROWS}"
        values = query.since, *query.equal.values(), *map(bytes.decode, query.words)
        before = query.before
        while rows := await asyncio.to_thread(self._read, table, condition, *before, *values):
            for row in rows:
                yield row
            if len(rows) < PAGE_ROWS:
                return
            before = position_of(rows[-1])

    async def adopt(self, table: Table) -> list[Row]:
        """The rows that are open at the start belong to the previous process."""
        rows = [] if table in self._adopted else self._read(table, table.open_sql)
        self._adopted.add(table)
        return rows

    async def expire(self, days: float) -> None:
        for table in EXPIRING:
            old = f"SELECT rowid FROM {table.name} WHERE at < ? AND {table.may_expire_sql}"
            statement = f"DELETE FROM {table.name} WHERE rowid IN ({old} LIMIT {_EXPIRE_BATCH})"
            while await self._execute(statement, time.time() - days * 86_400):
                pass
