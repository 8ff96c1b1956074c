"""The store in PostgreSQL, which replicas on several machines share."""

import atexit
import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import psycopg
from psycopg.types.numeric import IntLoader
from psycopg_pool import ConnectionPool

from server_platform.sqlite_file import LOCK_TIMEOUT_S, StoreUnavailable
from serving.store.migrations import POSTGRES_SCHEMA, migrate_postgres

_WRITE_LOCK = int.from_bytes(b"RRDS")  # advisory, since running totals would otherwise deadlock
_IDLE_TIMEOUT_S = 10  # a connection that is silent for this long counts as broken
_CONNECT_S = 2
_PROBE_S = 0.1  # how long a caller waits for a connection while the database is down
_OPTIONS = {
    "autocommit": True,
    "connect_timeout": _CONNECT_S,
    "tcp_user_timeout": 1000 * _IDLE_TIMEOUT_S,
    "client_encoding": "utf8",
    "prepare_threshold": None,  # a prepared statement is session state too
}

# The pool's warnings are not JSON, and may quote the URL. The recorder reports an outage.
logging.getLogger("psycopg.pool").setLevel(logging.CRITICAL)


def _row_factory(cursor: psycopg.Cursor[Any]) -> type[tuple[Any, ...]]:
    positions = {column.name: index for index, column in enumerate(cursor.description or ())}

    class Row(tuple[Any, ...]):
        keys = positions.keys

        def __getitem__(self, key: Any) -> Any:
            return super().__getitem__(positions[key] if isinstance(key, str) else key)

    return Row


@dataclass(frozen=True)
class _Connection:
    """Gives psycopg the placeholders and the methods of sqlite3."""

    raw: psycopg.Connection[Any]

    def execute(self, statement: str, values: Sequence[Any] = (), /) -> Any:
        return self.raw.execute(statement.replace("?", "%s"), _storable(values))

    def executemany(self, statement: str, rows: Iterable[Sequence[Any]], /) -> Any:
        cursor = self.raw.cursor()
        cursor.executemany(statement.replace("?", "%s"), map(_storable, rows))
        return cursor


def _storable(values: Sequence[Any]) -> list[Any]:
    """PostgreSQL's text cannot hold a NUL, which `normalise` drops too."""
    return [value.replace("\0", "") if isinstance(value, str) else value for value in values]


class PostgresStore:
    def __init__(self, url: str, *, create: bool) -> None:
        self._pool: ConnectionPool[Any] = ConnectionPool(
            url,
            kwargs=_OPTIONS,
            configure=self._configure,
            min_size=0,
            max_size=16,
            timeout=_CONNECT_S,
            reconnect_timeout=0,  # each caller tries anew, so that no backoff delays a recovery
            reconnect_failed=lambda pool: setattr(pool, "timeout", _PROBE_S),
            open=True,
        )
        atexit.register(self.close)
        with self.writing(timeout_s=30) as connection:
            migrate_postgres(connection.raw, create=create)

    def check(self) -> None:
        """All replicas share the database, so to fail their probes would stop all routing."""

    def clear_log(self) -> bool:
        return True

    def close(self) -> None:
        self._pool.close()

    def _configure(self, connection: psycopg.Connection[Any]) -> None:
        connection.row_factory = _row_factory
        connection.adapters.register_loader("numeric", IntLoader)  # the type of a sum of counts
        self._pool.timeout = _CONNECT_S

    @contextmanager
    def reading(self) -> Iterator[_Connection]:
        """Settings last for one transaction, since a pooler may give the session to others."""
        try:
            with self._pool.connection() as connection, connection.transaction():
                connection.execute(f"SET LOCAL search_path = {POSTGRES_SCHEMA}")
                yield _Connection(connection)
        except psycopg.Error as error:
            self._pool.drain()  # after a restart of the server, all connections are broken
            # Callers see this message, and psycopg's own may quote a request or the URL.
            message = f"The decision store in PostgreSQL cannot be used ({type(error).__name__})."
            raise StoreUnavailable(message) from error

    @contextmanager
    def writing(
        self, *, timeout_s: float = LOCK_TIMEOUT_S, synced: bool = True
    ) -> Iterator[_Connection]:
        with self.reading() as connection:
            connection.raw.execute(
                f"SET LOCAL lock_timeout = {max(1, round(1000 * timeout_s))};"
                # A replica that freezes while it writes must not hold up the others for good.
                f"SET LOCAL idle_in_transaction_session_timeout = '{_IDLE_TIMEOUT_S}s';"
                + ("" if synced else "SET LOCAL synchronous_commit = off;")
                + f"SELECT pg_advisory_xact_lock({_WRITE_LOCK})"
            )
            yield connection
