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

PATIENCE_S = 2.0  # for a lock

_ROWS_A_STATEMENT = 200


class StoreUnavailable(RouterError):
    """The file is locked, the disk is full, or the file cannot be read."""


@dataclass(frozen=True)
class Format:
    """Version N is what the first N scripts make, so a new version is a new script."""

    name: str
    application_id: int
    scripts: Sequence[str]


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
            if self._version(connection) < len(kind.scripts):
                self._migrate(connection)

    def _version(self, connection: sqlite3.Connection) -> int:
        (owner,) = connection.execute("PRAGMA application_id").fetchone()
        (tables,) = connection.execute("SELECT count(*) FROM sqlite_master").fetchone()
        if tables and owner != self._kind.application_id:
            raise InputError(f"{self.path}: a database, but no {self._kind.name}. Name another.")
        version: int = connection.execute("PRAGMA user_version").fetchone()[0]
        if version > len(self._kind.scripts):
            raise InputError(
                f"{self.path}: a {self._kind.name} of format version {version}, newer than this "
                "release reads. Upgrade reach-router."
            )
        return version

    def _migrate(self, connection: sqlite3.Connection) -> None:
        connection.execute("PRAGMA journal_mode = WAL")
        with self.writing():
            # Asked again under the lock, since another process may have got here first.
            for script in self._kind.scripts[self._version(connection) :]:
                statement = ""
                for line in script.splitlines(keepends=True):  # `executescript` would commit
                    if sqlite3.complete_statement(statement := statement + line):
                        connection.execute(statement)
                        statement = ""
            connection.execute(f"PRAGMA application_id = {self._kind.application_id}")
            connection.execute(f"PRAGMA user_version = {len(self._kind.scripts)}")

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """This thread's connection."""
        try:
            if not hasattr(self._local, "connection"):
                connection = sqlite3.connect(self.path, PATIENCE_S, isolation_level=None)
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
        self, *, patience_s: float = PATIENCE_S, synced: bool = True
    ) -> Iterator[sqlite3.Connection]:
        """One transaction. It survives a killed process and, if `synced`, a power cut."""
        with self.reading() as connection:
            connection.execute(f"PRAGMA busy_timeout = {max(0, round(1000 * patience_s))}")
            connection.execute(f"PRAGMA synchronous = {'FULL' if synced else 'NORMAL'}")
            connection.execute("BEGIN IMMEDIATE")
            with connection:
                yield connection


def insert_rows(connection: Any, start: str, rows: Sequence[Sequence[Any]]) -> None:
    """`start` is the statement up to VALUES.

    Many rows a statement, since `executemany` would queue for the interpreter's lock after each.
    """
    for first in range(0, len(rows), _ROWS_A_STATEMENT):
        some = rows[first : first + _ROWS_A_STATEMENT]
        places = ",".join([f"({','.join('?' * len(some[0]))})"] * len(some))
        connection.execute(f"{start} VALUES {places}", list(chain.from_iterable(some)))
