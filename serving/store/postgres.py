"""The store in PostgreSQL, which replicas on several machines share."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import psycopg
from psycopg.types.numeric import IntLoader

from router_model import InputError
from serving.platform.sqlite_file import PATIENCE_S, StoreUnavailable
from serving.store.migrations import POSTGRES_SCRIPTS

_SCHEMA = "reach_router"
_WRITER = int.from_bytes(b"RRDS")  # an advisory lock. Running totals would otherwise deadlock.
_MAX_IDLE = 4
_SILENCE_S = 10  # after which a connection counts as broken


class _Row(tuple[Any, ...]):
    places: dict[str, int]

    def keys(self) -> list[str]:
        return list(self.places)

    def __getitem__(self, at: Any) -> Any:
        return super().__getitem__(self.places[at] if isinstance(at, str) else at)


def _rows(cursor: psycopg.Cursor[Any]) -> Callable[[Sequence[Any]], _Row]:
    places = {column.name: at for at, column in enumerate(cursor.description or ())}

    def row(values: Sequence[Any]) -> _Row:
        made = _Row(values)
        made.places = places
        return made

    return row


class _Connection:
    def __init__(self, url: str) -> None:
        self.raw = psycopg.connect(
            url,
            autocommit=True,
            row_factory=_rows,
            connect_timeout=2,
            tcp_user_timeout=1000 * _SILENCE_S,
            client_encoding="utf8",
        )
        self.raw.adapters.register_loader("numeric", IntLoader)  # the type of a sum of counts
        self.raw.execute(f"SET search_path = {_SCHEMA}")
        # A replica that freezes while it writes must not hold up the others for good.
        self.raw.execute(f"SET idle_in_transaction_session_timeout = '{_SILENCE_S}s'")

    def execute(self, statement: str, values: Sequence[Any] = (), /) -> Any:
        return self.raw.execute(statement.replace("?", "%s"), _storable(values))

    def executemany(self, statement: str, rows: Iterable[Sequence[Any]], /) -> Any:
        cursor = self.raw.cursor()
        cursor.executemany(statement.replace("?", "%s"), map(_storable, rows))
        return cursor


def _storable(values: Sequence[Any]) -> list[Any]:
    """Its text cannot hold a NUL, which `normalise` drops too."""
    return [value.replace("\0", "") if isinstance(value, str) else value for value in values]


class PostgresStore:
    def __init__(self, url: str, *, create: bool) -> None:
        self._url = url
        self._idle: deque[_Connection] = deque(maxlen=_MAX_IDLE)
        with self.writing(patience_s=30) as connection:
            self._migrate(connection, create)

    def _migrate(self, connection: _Connection, create: bool) -> None:
        if not connection.execute("SELECT to_regclass('format')").fetchone()[0]:
            if not create:
                raise InputError("That database holds no decision store. Check the URL.")
            if not connection.execute("SELECT current_schema()").fetchone()[0]:
                connection.execute(f"CREATE SCHEMA {_SCHEMA}")
            connection.execute("CREATE TABLE format AS SELECT 0 AS version")
        (version,) = connection.execute("SELECT version FROM format").fetchone()
        if version > len(POSTGRES_SCRIPTS):
            raise InputError(
                f"The database holds a decision store of format version {version}, newer than this "
                "release reads. Upgrade reach-router."
            )
        for script in POSTGRES_SCRIPTS[version:]:
            connection.raw.execute(script)
            connection.execute("UPDATE format SET version = version + 1")

    @contextmanager
    def reading(self) -> Iterator[_Connection]:
        connection = None
        try:
            try:
                connection = self._idle.pop()
            except IndexError:
                connection = _Connection(self._url)
            yield connection
        except psycopg.Error as error:
            self._idle.clear()  # after a restart of the server, all are broken
            # Not its message, which callers would see, and which may quote a request or the URL.
            raise StoreUnavailable(
                f"The decision store in PostgreSQL cannot be used ({type(error).__name__})."
            ) from error
        finally:
            if connection and not connection.raw.closed:
                self._idle.append(connection)

    @contextmanager
    def writing(
        self, *, patience_s: float = PATIENCE_S, synced: bool = True
    ) -> Iterator[_Connection]:
        with self.reading() as connection, connection.raw.transaction():
            connection.raw.execute(
                f"SET LOCAL lock_timeout = {max(1, round(1000 * patience_s))};"
                + ("" if synced else "SET LOCAL synchronous_commit = off;")
                + f"SELECT pg_advisory_xact_lock({_WRITER})",
                prepare=False,
            )
            yield connection
