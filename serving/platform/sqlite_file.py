"""A versioned SQLite file that several threads and processes share."""

import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from router_model.errors import InputError, RouterError

LOCK_TIMEOUT_S = 2.0

_ROWS_PER_STATEMENT = 200


class StoreUnavailable(RouterError):
    """The file is locked, the disk is full, or the file cannot be read."""


@dataclass(frozen=True)
class Format:
    """Version N is what the first N scripts make, so a new version is a new script."""

    name: str
    application_id: int
    scripts: Sequence[str]

    def pending(self, version: int, where: str) -> Sequence[str]:
        if version > len(self.scripts):
            raise InputError(
                f"{where} a {self.name} of format version {version}, newer than this "
                "release reads. Upgrade reach-router."
            )
        return self.scripts[version:]


class SqliteFile:
    def __init__(self, path: Path, kind: Format, *, create: bool) -> None:
        self.path = path
        self._kind = kind
        self._local = threading.local()
        if path.is_dir() or not (create or path.exists()):
            raise InputError(f"{path}: no such file. Name the file of a {kind.name}.")
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(mode=0o600)  # it holds people's requests
        with self.reading() as connection:
            if self._pending(connection):
                self._migrate(connection)

    def _pending(self, connection: sqlite3.Connection) -> Sequence[str]:
        (owner,) = connection.execute("PRAGMA application_id").fetchone()
        (tables,) = connection.execute("SELECT count(*) FROM sqlite_master").fetchone()
        if tables and owner != self._kind.application_id:
            raise InputError(f"{self.path}: a database, but no {self._kind.name}. Name another.")
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        return self._kind.pending(version, f"{self.path}:")

    def _migrate(self, connection: sqlite3.Connection) -> None:
        connection.execute("PRAGMA journal_mode = WAL")
        with self.writing():
            # The version is read again under the lock, since another process may have migrated.
            for script in self._pending(connection):
                statement = ""
                for line in script.splitlines(keepends=True):  # `executescript` would commit
                    if sqlite3.complete_statement(statement := statement + line):
                        connection.execute(statement)
                        statement = ""
            connection.execute(f"PRAGMA application_id = {self._kind.application_id}")
            connection.execute(f"PRAGMA user_version = {len(self._kind.scripts)}")

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """Yield this thread's connection."""
        try:
            if not hasattr(self._local, "connection"):
                connection = sqlite3.connect(self.path, LOCK_TIMEOUT_S, isolation_level=None)
                connection.row_factory = sqlite3.Row
                connection.execute("PRAGMA secure_delete = ON")
                connection.execute(f"PRAGMA journal_size_limit = {64 << 20}")
                self._local.connection = connection
            yield self._local.connection
        except sqlite3.DatabaseError as error:
            raise StoreUnavailable(
                f"The {self._kind.name} {self.path.name} cannot be used: {error}."
            ) from error

    @contextmanager
    def writing(
        self, *, timeout_s: float = LOCK_TIMEOUT_S, synced: bool = True
    ) -> Iterator[sqlite3.Connection]:
        """One transaction. It survives a killed process and, if `synced`, a power cut."""
        with self.reading() as connection:
            connection.execute(f"PRAGMA busy_timeout = {max(0, round(1000 * timeout_s))}")
            connection.execute(f"PRAGMA synchronous = {'FULL' if synced else 'NORMAL'}")
            connection.execute("BEGIN IMMEDIATE")
            with connection:
                yield connection


def insert_rows(connection: Any, start: str, rows: Sequence[Sequence[Any]]) -> None:
    """`start` is the statement up to VALUES.

    One statement takes many rows, since `executemany` would wait for the GIL after each row.
    """
    for first in range(0, len(rows), _ROWS_PER_STATEMENT):
        batch = rows[first : first + _ROWS_PER_STATEMENT]
        placeholders = ",".join([f"({','.join('?' * len(batch[0]))})"] * len(batch))
        connection.execute(f"{start} VALUES {placeholders}", list(chain.from_iterable(batch)))
