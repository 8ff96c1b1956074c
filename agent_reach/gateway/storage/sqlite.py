"""The state in a SQLite file, which only one gateway may use."""

import asyncio
from collections.abc import AsyncGenerator, Sequence
from concurrent.futures import ThreadPoolExecutor
from operator import itemgetter
from pathlib import Path
from typing import Any

from agent_reach.gateway.storage.base import PAGE_ROWS, Lost, Query, StateStore, position_of
from agent_reach.gateway.storage.migrations import SQLITE_FORMAT
from agent_reach.gateway.storage.tables import Row, Table
from server_platform.sqlite_file import SqliteFile, StoreUnavailable, insert_rows

_EXPIRE_BATCH = 2000
_MAX_GROUP = 10_000
_READERS = 8


class SqliteStore(StateStore):
    """It has threads of its own, so that no other work can keep the state waiting."""

    def __init__(self, path: Path, *, create: bool) -> None:
        super().__init__()
        self._file = SqliteFile(path, SQLITE_FORMAT, create=create)
        self._writer = ThreadPoolExecutor(1, thread_name_prefix="state-writer")
        self._readers = ThreadPoolExecutor(_READERS, thread_name_prefix="state-reader")
        self._adopted: set[Table] = set()

    def close(self) -> None:
        self._readers.shutdown()
        self._writer.shutdown()
        self._file.close()

    async def clear_log(self) -> None:
        await asyncio.wrap_future(self._writer.submit(self._file.clear_log))

    async def is_writable(self) -> bool:
        try:
            await asyncio.wrap_future(self._readers.submit(self._file.check))
        except StoreUnavailable:
            return False
        return True

    def _read(self, table: Table, condition: str, *values: Any) -> list[Row]:
        """A reader never waits for the writer, so a lookup by key may run on the event loop."""
        with self._file.reading() as connection:
            found = connection.execute(f"SELECT * FROM {table.name} WHERE {condition}", values)
            return list(map(dict, found))

    async def _scan(self, table: Table, condition: str, *values: Any) -> list[Row]:
        return await asyncio.wrap_future(
            self._readers.submit(self._read, table, condition, *values)
        )

    async def _execute(self, statement: str, *runs: Sequence[Any]) -> int:
        """Runs the statement with each list of values, and returns how many rows it changed."""

        def run() -> int:
            with self._file.writing() as connection:
                return connection.executemany(statement, runs).rowcount

        return await asyncio.wrap_future(self._writer.submit(run)) if runs else 0

    async def _write(self, rows: dict[Table, list[Row]], synced: bool) -> Lost:
        values = {table: list(map(itemgetter(*table.columns), rows[table])) for table in rows}

        def run() -> None:
            with self._file.writing(synced=synced) as connection:
                for table, table_rows in values.items():
                    insert_rows(connection, f"REPLACE INTO {table.name}", table_rows)

        await asyncio.wrap_future(self._writer.submit(run))
        return set()

    async def _load(self, table: Table, key: Any) -> Row | None:
        return next(iter(self._read(table, "id = ?", key)), None)

    async def swap(self, table: Table, key: str, expected: bytes | None, row: Row | None) -> bool:
        is_expected = f"(SELECT value FROM {table.name} WHERE id = ?1) IS ?2"
        if row is None:
            statement = f"DELETE FROM {table.name} WHERE id = ?1 AND {is_expected}"
            return bool(await self._execute(statement, (key, expected)))
        statement = f"REPLACE INTO {table.name} SELECT ?1, ?3, ?4 WHERE {is_expected}"
        return bool(await self._execute(statement, (key, expected, row["at"], row["value"])))

    async def delete(self, table: Table, rows: list[Row]) -> None:
        condition = " AND ".join(f"{name} = ?" for name in table.key)
        keys = ([row[name] for name in table.key] for row in rows)
        await self._execute(f"DELETE FROM {table.name} WHERE {condition}", *keys)

    async def of_user(self, table: Table, user_id: str) -> list[Row]:
        return await self._scan(table, "user_id = ?", user_id)

    async def group(self, table: Table, value: str) -> list[Row]:
        return self._read(table, f"{table.key[0]} = ? LIMIT {_MAX_GROUP}", value)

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
        while rows := await self._scan(table, condition, *before, *values):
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

    async def _expire(self, table: Table, cutoff: float) -> None:
        # A comparison with NULL is NULL, and so is its NOT.
        old = f"at < ?1 AND {table.expires_from} < ?1 AND ({table.open_sql}) IS NOT TRUE"
        if table.remains:
            while rows := await self._scan(table, f"{old} LIMIT {PAGE_ROWS}", cutoff):
                await self.erase(table, rows)
            return
        batch = f"SELECT rowid FROM {table.name} WHERE {old} LIMIT {_EXPIRE_BATCH}"
        while await self._execute(f"DELETE FROM {table.name} WHERE rowid IN ({batch})", [cutoff]):
            pass
