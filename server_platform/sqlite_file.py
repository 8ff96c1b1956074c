"""A versioned SQLite file that several threads and processes share."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from router_model.errors import InputError, RouterError
from server_platform.sqlite_guard import FileGuard

LOCK_TIMEOUT_S = 2.0

_ROWS_PER_STATEMENT = 200
_CHECKPOINT_TIMEOUT_MS = 500  # writers wait while a checkpoint does


class StoreUnavailable(RouterError):
    """The file is locked, the disk is full, or the file is gone or cannot be read."""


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
        self._idle: list[sqlite3.Connection] = []
        if path.is_dir() or not (create or path.exists()):
            raise InputError(f"{path}: no such file. Name the file of a {kind.name}.")
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(mode=0o600)  # it holds people's requests
        self._address = f"{path.absolute().as_uri()}?mode=rw"  # a deleted file is not made anew
        self._write_failed = False
        with self._explaining_errors():
            connection = self._connect()
            if self._pending(connection):
                self._migrate(connection)
            self._guard = FileGuard(path, connection)
        for file in self._guard.files:
            with suppress(OSError):  # only its owner may
                file.chmod(0o600)

    def _pending(self, connection: sqlite3.Connection) -> Sequence[str]:
        (owner,) = connection.execute("PRAGMA application_id").fetchone()
        (tables,) = connection.execute("SELECT count(*) FROM sqlite_master").fetchone()
        if tables and owner != self._kind.application_id:
            raise InputError(f"{self.path}: a database, but no {self._kind.name}. Name another.")
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        return self._kind.pending(version, f"{self.path}:")

    def _migrate(self, connection: sqlite3.Connection) -> None:
        connection.execute("PRAGMA journal_mode = WAL")
        with _transaction(connection, LOCK_TIMEOUT_S, synced=True):
            # The version is read again under the lock, since another process may have migrated.
            for script in self._pending(connection):
                statement = ""
                for line in script.splitlines(keepends=True):  # `executescript` would commit
                    if sqlite3.complete_statement(statement := statement + line):
                        connection.execute(statement)
                        statement = ""
            connection.execute(f"PRAGMA application_id = {self._kind.application_id}")
            connection.execute(f"PRAGMA user_version = {len(self._kind.scripts)}")
        connection.execute("PRAGMA wal_checkpoint")  # so that the file itself says what it is

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """Yield a connection that no other block is using."""
        with self._explaining_errors():
            try:
                connection = self._idle.pop()
            except IndexError:
                self._guard.check()
                connection = self._connect()
            try:
                yield connection
            finally:
                self._idle.append(connection)

    @contextmanager
    def writing(
        self, *, timeout_s: float = LOCK_TIMEOUT_S, synced: bool = True
    ) -> Iterator[sqlite3.Connection]:
        """One transaction. It survives a killed process and, if `synced`, a power cut."""
        try:
            with self.reading() as connection:
                self._guard.check()
                with _transaction(connection, timeout_s, synced=synced):
                    yield connection
                self._guard.check()
        except StoreUnavailable:
            self._write_failed = True
            raise

    def check(self) -> None:
        """Raise `StoreUnavailable` if a write would. It writes only after one has failed."""
        with self._explaining_errors():
            self._guard.check()
        if self._write_failed:
            with self.writing(synced=False) as connection:
                (version,) = connection.execute("PRAGMA user_version").fetchone()
                connection.execute(f"PRAGMA user_version = {version}")
            self._write_failed = False

    def clear_log(self) -> bool:
        """Empty the write-ahead log, where deleted text lingers. Return False if it was in use."""
        with suppress(StoreUnavailable), self.reading() as connection:
            self._guard.check()
            connection.execute(f"PRAGMA busy_timeout = {_CHECKPOINT_TIMEOUT_MS}")
            return not connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
        return False

    def close(self) -> None:
        """Leave all in the one file. SQLite removes the log when the last process has closed it."""
        any(self.clear_log() for _ in range(3))  # another worker may be at its own checkpoint
        while self._idle:
            self._idle.pop().close()
        self._guard.close()

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            self._address, LOCK_TIMEOUT_S, isolation_level=None, check_same_thread=False, uri=True
        )
        connection.row_factory = sqlite3.Row
        connection.execute("PRAGMA secure_delete = ON")
        connection.execute(f"PRAGMA journal_size_limit = {64 << 20}")
        return connection

    @contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            message = f"The {self._kind.name} {self.path.name} cannot be used: {error}."
            raise StoreUnavailable(message) from error


@contextmanager
def _transaction(
    connection: sqlite3.Connection, timeout_s: float, *, synced: bool
) -> Iterator[None]:
    connection.execute(f"PRAGMA busy_timeout = {max(0, round(1000 * timeout_s))}")
    connection.execute(f"PRAGMA synchronous = {'FULL' if synced else 'NORMAL'}")
    connection.execute("BEGIN IMMEDIATE")
    with connection:
        yield


def insert_rows(connection: Any, start: str, rows: Sequence[Sequence[Any]], end: str = "") -> None:
    """`start` is the statement up to VALUES, and `end` what follows them.

    One statement takes many rows, since `executemany` would wait for the GIL after each row.
    """
    for first in range(0, len(rows), _ROWS_PER_STATEMENT):
        batch = rows[first : first + _ROWS_PER_STATEMENT]
        placeholders = ",".join([f"({','.join('?' * len(batch[0]))})"] * len(batch))
        connection.execute(f"{start} VALUES {placeholders} {end}", list(chain.from_iterable(batch)))
