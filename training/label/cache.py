"""Answers already paid for, so that a run that was broken off goes on where it stopped."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from router_model.errors import InputError

FORMAT_VERSION = 1
_APPLICATION_ID = 0x52524C43  # tells this file from a decision store or MLflow's


class Cache:
    """It holds a digest of each question, and so none of the logged requests."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def get(self, question: bytes) -> str | None:
        query = "SELECT answer FROM answers WHERE question = ?"
        found = self._database.execute(query, (question,)).fetchone()
        return str(found[0]) if found else None

    def is_empty(self) -> bool:
        return self._database.execute("SELECT 1 FROM answers LIMIT 1").fetchone() is None

    def put(self, question: bytes, answer: str) -> None:
        self._database.execute("REPLACE INTO answers VALUES (?, ?)", (question, answer))


@contextmanager
def open_cache(path: Path) -> Iterator[Cache]:
    try:
        with closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as database:
            _prepare(database, path)
            yield Cache(database)
    except sqlite3.Error as error:
        raise InputError(
            f"{path}: cannot keep the answers there ({error}). Name another file with --cache."
        ) from error


def _prepare(database: sqlite3.Connection, path: Path) -> None:
    def value(query: str) -> int:
        return int(database.execute(query).fetchone()[0])

    database.execute("BEGIN IMMEDIATE")
    if not value("SELECT count(*) FROM sqlite_master"):
        database.execute("CREATE TABLE answers (question BLOB PRIMARY KEY, answer TEXT NOT NULL)")
        database.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
        database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
    database.execute("COMMIT")
    marks = value("PRAGMA application_id"), value("PRAGMA user_version")
    if marks != (_APPLICATION_ID, FORMAT_VERSION):
        raise InputError(
            f"{path}: not a cache that this release of `label` can read. "
            "Name another file with --cache."
        )
    # Each answer is then safe from a kill once it is put, at no wait for the disk.
    database.execute("PRAGMA journal_mode = WAL")
    database.execute("PRAGMA synchronous = NORMAL")
