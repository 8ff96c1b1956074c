"""The interface of a store's backend. Queries keep to SQL that SQLite and PostgreSQL share."""

from collections.abc import Iterable, Iterator, Sequence, Sized
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Protocol

from router_model import InputError
from server_platform.sqlite_file import LOCK_TIMEOUT_S, SqliteFile
from serving.store.migrations import SQLITE_FORMAT, add_request_keys

_VALUES_PER_QUERY = 500
_MIGRATION_TIMEOUT_S = 600

Row = Any  # indexed by position or by column name


class Connection(Protocol):
    def execute(self, statement: str, values: Sequence[Any] = ..., /) -> Any: ...

    def executemany(self, statement: str, rows: Iterable[Sequence[Any]], /) -> Any: ...


class Store(Protocol):
    """Either block may raise `StoreUnavailable`."""

    def reading(self) -> AbstractContextManager[Connection]: ...

    def writing(
        self, *, timeout_s: float = LOCK_TIMEOUT_S, synced: bool = True
    ) -> AbstractContextManager[Connection]:
        """Open one transaction, with all other writers locked out."""

    def check(self) -> None:
        """Raise `StoreUnavailable` if this machine's own file takes no writes."""

    def clear_log(self) -> bool:
        """Rid the write-ahead log of deleted text, if it is ours. Return False if it is in use."""

    def close(self) -> None: ...


def placeholders(values: Sized) -> str:
    return ",".join("?" * len(values))


def not_in(column: str, values: Sized) -> str:
    return f"{column} NOT IN ({placeholders(values)})" if len(values) else "1 = 1"


def rows_for(connection: Connection, query: str, keys: Sequence[Any]) -> Iterator[Row]:
    """Run a query that has `IN ({})`, for any number of keys."""
    for start in range(0, len(keys), _VALUES_PER_QUERY):
        some = keys[start : start + _VALUES_PER_QUERY]
        yield from connection.execute(query.format(placeholders(some)), some).fetchall()


def open_store(location: Path | str, *, create: bool = False) -> Store:
    """`location` is a file, or the URL of a PostgreSQL database."""
    store: Store
    if str(location).lower().startswith(("postgres://", "postgresql://")):
        from serving.store.postgres import PostgresStore  # it needs an extra

        store = PostgresStore(str(location), create=create)
    elif "://" in str(location):
        raise InputError("A store is a file, or a URL such as postgresql://user@host/database.")
    else:
        store = SqliteFile(Path(location), SQLITE_FORMAT, create=create)
    if not state(store)["has_keys"]:
        with store.writing(timeout_s=_MIGRATION_TIMEOUT_S) as connection:
            add_request_keys(connection)
    return store


def state(store: Store) -> Row:
    with store.reading() as connection:
        return connection.execute("SELECT * FROM state").fetchone()


def is_masked(store: Store, *, asked: bool = False) -> bool:
    """A store remembers that it was asked to mask, so that no writer adds clear text."""
    if not (masked := bool(state(store)["masked"])) and asked:
        with store.writing() as connection:
            connection.execute("UPDATE state SET masked = 1")
    return masked or asked
