"""Opening the store, and what its two kinds have in common. Queries keep to SQL that both speak."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Protocol

from router_model import InputError
from serving.platform.sqlite_file import PATIENCE_S, SqliteFile
from serving.store.migrations import SQLITE_FORMAT

Row = Any  # its values by place and by name


class Connection(Protocol):
    def execute(self, statement: str, values: Sequence[Any] = ..., /) -> Any: ...

    def executemany(self, statement: str, rows: Iterable[Sequence[Any]], /) -> Any: ...


class Store(Protocol):
    """Either block may raise `StoreUnavailable`."""

    def reading(self) -> AbstractContextManager[Connection]: ...

    def writing(
        self, *, patience_s: float = PATIENCE_S, synced: bool = True
    ) -> AbstractContextManager[Connection]:
        """One transaction, while no other writes."""


def open_store(place: Path | str, *, create: bool = False) -> Store:
    """`place` is a file, or the URL of a PostgreSQL database."""
    if str(place).lower().startswith(("postgres://", "postgresql://")):
        from serving.store.postgres import Postgres  # it needs an extra

        return Postgres(str(place), create=create)
    if "://" in str(place):
        raise InputError("A store is a file, or a URL such as postgresql://user@host/database.")
    return SqliteFile(Path(place), SQLITE_FORMAT, create=create)
