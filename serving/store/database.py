"""The interface of a store's backend. Queries keep to SQL that SQLite and PostgreSQL share."""

from collections.abc import Iterable, Sequence, Sized
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Protocol

from router_model import InputError
from server_platform.sqlite_file import LOCK_TIMEOUT_S, SqliteFile
from serving.store.migrations import SQLITE_FORMAT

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

    def clear_log(self) -> bool:
        """Rid the write-ahead log of deleted text, if it is ours. Return False if it is in use."""

    def close(self) -> None: ...


def placeholders(values: Sized) -> str:
    return ",".join("?" * len(values))


def open_store(location: Path | str, *, create: bool = False) -> Store:
    """`location` is a file, or the URL of a PostgreSQL database."""
    if str(location).lower().startswith(("postgres://", "postgresql://")):
        from serving.store.postgres import PostgresStore  # it needs an extra

        return PostgresStore(str(location), create=create)
    if "://" in str(location):
        raise InputError("A store is a file, or a URL such as postgresql://user@host/database.")
    return SqliteFile(Path(location), SQLITE_FORMAT, create=create)
