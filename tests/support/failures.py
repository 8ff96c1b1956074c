"""Ways in which a running process's store fails."""

import resource
import sqlite3
from contextlib import closing, contextmanager


@contextmanager
def locked(store, process):
    with closing(sqlite3.connect(store, timeout=30)) as connection:
        connection.execute("BEGIN EXCLUSIVE")
        yield


@contextmanager
def full(store, process):
    """No file may grow, and nothing can be written past its first byte."""
    before = process.rlimit(resource.RLIMIT_FSIZE)
    process.rlimit(resource.RLIMIT_FSIZE, (1, before[1]))
    yield
    process.rlimit(resource.RLIMIT_FSIZE, before)
