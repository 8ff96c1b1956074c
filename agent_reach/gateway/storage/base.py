"""The interface of a state store, and what all backends share."""

import re
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Mapping
from contextlib import aclosing
from dataclasses import dataclass, field
from functools import cached_property
from math import inf
from typing import Any

from pydantic_core import to_json

from agent_reach.gateway.storage.tables import ACTIONS, ALERTS, TABLES, Row, Table, value_row
from agent_reach.protocol.envelope import MAX_SECONDS, new_id
from server_platform.auth import Caller
from server_platform.sqlite_file import StoreUnavailable
from server_platform.write_batcher import WriteBatcher

Position = tuple[float, str]  # a row's time and id, since two rows can have one time

# JSON escapes quotes and backslashes, so they only separate words.
_WORD = re.compile(r'[^\s"\\\x00-\x1f]+')
_MAX_PENDING = 20_000  # rows for each table
PAGE_ROWS = 128  # how many rows a search holds at a time

Lost = set[tuple[Table, Any]]  # the keys of rows that were not written, since they are another's


@dataclass(frozen=True)
class Query:
    equal: Mapping[str, str] = field(default_factory=dict)  # by column
    text: str = ""  # each of its words must be in one of the table's searched columns
    before: Position = (inf, "")
    since: float = -inf

    @cached_property
    def words(self) -> list[bytes]:
        """Only ASCII letters match in either case, which is all that SQLite folds."""
        return [word.encode().lower() for word in _WORD.findall(self.text)]

    def matches(self, table: Table, row: Row) -> bool:
        return (
            self.since <= row["at"]
            and position_of(row) < self.before
            and self.equal.items() <= row.items()
            and self.is_within(*(row[name] for name in table.searched))
        )

    def is_within(self, *texts: str | bytes | None) -> bool:
        """Returns whether each word is in one of the texts."""
        if not self.words:
            return True
        encoded = (text.encode() if isinstance(text, str) else text for text in texts if text)
        joined = b" ".join(encoded).lower()
        return all(word in joined for word in self.words)


def position_of(row: Row) -> Position:
    return row["at"], row["id"]


class ClaimLost(Exception):
    """Another replica took this one for dead, and has adopted the row."""


class StateStore(ABC):
    """Every call may raise `StoreUnavailable`."""

    shared = False  # whether other processes use it at the same time

    def __init__(self) -> None:
        self.batcher = WriteBatcher(self._write_batch, _MAX_PENDING)
        self.flush = self.batcher.flush
        self._deleted_at: dict[str, float] = {}  # by user

    async def is_writable(self) -> bool:
        return not self.batcher.failure

    def put_later(self, table: Table, row: Row) -> None:
        """Queues a row for the next batch, and retries it. Rows past a limit are dropped."""
        self.batcher.put_later(table, table.key_of(row), row)

    async def put(self, table: Table, row: Row, *, synced: bool = True) -> None:
        """Returns once the row would survive a killed process and, if `synced`, a power cut."""
        key = table.key_of(row)
        if (table, key) in await self.batcher.put(table, key, row, synced=synced):
            raise ClaimLost

    async def put_eventually(self, table: Table, row: Row, *, synced: bool = True) -> None:
        """For the record of what has already happened: a failed write is retried, not raised."""
        try:
            await self.put(table, row, synced=synced)
        except StoreUnavailable:
            self.put_later(table, row)

    def alert(self, kind: str, subject: str = "") -> None:
        """Only the latest alert of each kind and subject is stored, so a storm stays one row."""
        self.put_later(ALERTS, value_row(f"{kind} {subject}", {"kind": kind, "subject": subject}))

    async def record_action(self, by: Caller, action: str, subject: str, **details: Any) -> None:
        """It follows the change, so that a failing store cannot keep a task from being stopped."""
        row = {"id": new_id("action"), "at": time.time(), "operator": by.name, "action": action}
        row |= {"subject": subject, "trace_id": details.pop("trace_id", None)}
        await self.put_eventually(ACTIONS, row | {"details": to_json(details)})

    async def get(self, table: Table, key: Any) -> Row | None:
        row = self.batcher.unwritten(table, key) or await self._load(table, key)
        return self.batcher.unwritten(table, key) or row

    async def claim(self, table: Table, row: Row) -> Row | None:
        """Returns the row that already has this key, or None if this process now owns the key."""
        return await self.get(table, table.key_of(row))

    async def newest(self, table: Table, limit: int, query: Query | None = None) -> list[Row]:
        """Returns the first rows of a search, with those that were still to be written."""
        await self.flush()
        found: list[Row] = []
        async with aclosing(self.search(table, query or Query())) as rows:
            while len(found) < limit and (row := await anext(rows, None)):
                found.append(row)
        return found

    async def erase(self, table: Table, rows: list[Row]) -> None:
        """Deletes the rows, but for what their table keeps of them."""
        if kept := list(filter(None, map(table.erased, rows))):
            await self._write({table: kept}, True)
        await self.delete(table, [row for row in rows if not table.erased(row)])

    async def expire(self, days: float) -> None:
        now = time.time()
        self._deleted_at = {u: at for u, at in self._deleted_at.items() if now - at < MAX_SECONDS}
        for table in TABLES:
            if table.expires_from:
                await self._expire(table, now - days * 86_400)
        await self.clear_log()

    async def refuse_rows_of(self, user_id: str) -> None:
        """A tool call or a webhook that is under way must not write a deleted text back."""
        await self.flush()
        self._deleted_at[user_id] = time.time()

    async def _write_batch(self, tables: dict[Table, list[Row]], synced: bool) -> Lost:
        def allowed(table: Table, row: Row) -> Row | None:
            deleted_at = self._deleted_at.get(row.get("user_id") or "", 0)
            return table.erased(row) if row.get("at", deleted_at) < deleted_at else row

        if self._deleted_at:
            kept = {t: [r for row in rows if (r := allowed(t, row))] for t, rows in tables.items()}
            tables = {table: rows for table, rows in kept.items() if rows}
        return await self._write(tables, synced)

    async def clear_log(self) -> None:  # noqa: B027
        """Removes the copies of deleted rows that the backend still has, where it can."""

    @abstractmethod
    async def _write(self, rows: dict[Table, list[Row]], synced: bool) -> Lost: ...

    @abstractmethod
    async def _expire(self, table: Table, cutoff: float) -> None: ...

    @abstractmethod
    async def of_user(self, table: Table, user_id: str) -> list[Row]:
        """Reads the whole table, unless it is grouped by user."""

    @abstractmethod
    async def _load(self, table: Table, key: Any) -> Row | None: ...

    @abstractmethod
    async def swap(self, table: Table, key: str, expected: bytes | None, row: Row | None) -> bool:
        """Replaces a key-value row if its value is still `expected`. None stands for no row."""

    @abstractmethod
    async def delete(self, table: Table, rows: list[Row]) -> None: ...

    @abstractmethod
    async def group(self, table: Table, value: str) -> list[Row]:
        """Returns the written rows whose key begins with this value."""

    @abstractmethod
    def search(self, table: Table, query: Query) -> AsyncGenerator[Row, None]:
        """Yields the written rows that match, by their position and the newest first."""

    @abstractmethod
    async def adopt(self, table: Table) -> list[Row]:
        """Returns the open rows of processes that have died. Each row is returned only once."""
