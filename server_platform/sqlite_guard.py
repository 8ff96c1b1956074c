"""Notices when an open SQLite file is deleted, moved, replaced or overwritten.

SQLite itself goes on committing to such a file, and nobody can read those commits back.
"""

import sqlite3
import threading
from contextlib import closing, suppress
from pathlib import Path

_LOG_MAGIC = bytes.fromhex("377f06")  # how a write-ahead log begins
_FAULT = "it or its log was {}, so the server needs a restart"


class FileGuard:
    def __init__(self, path: Path, connection: sqlite3.Connection) -> None:
        """`connection` stays open, since SQLite deletes the log when the last one closes."""
        self._connection, self._lock = connection, threading.Lock()
        self._schema_version = self._pragma("schema_version")
        self._log = Path(f"{path.resolve()}-wal")
        self.files = (path.absolute(), self._log, Path(f"{path.resolve()}-shm"))
        self._identities = list(map(_identity, self.files))
        status = path.stat()
        self._size, self._changed_at = status.st_size, status.st_mtime_ns
        self._owners = {self._pragma("application_id"), self._owner_on_disk()}
        self._is_damaged = self._is_rescued = False

    def check(self) -> None:
        """Raise if something has happened to the file. One that is moved back is well again."""
        try:
            with self._lock:
                if list(map(_identity, self.files)) != self._identities:
                    self._rescue()
                    raise sqlite3.DatabaseError(_FAULT.format("deleted, moved or replaced"))
                self._is_rescued = False
                if self._is_damaged or self._is_overwritten() or self._has_broken_log():
                    self._is_damaged = True
                    raise sqlite3.DatabaseError(_FAULT.format("cut short or overwritten"))
        except OSError as error:
            raise sqlite3.DatabaseError(error) from error

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def _rescue(self) -> None:
        """Empty the log into the open file, wherever that now is.

        Then a moved file holds all that was acknowledged, and no stale log spoils its successor.
        """
        if not (self._is_rescued or self._is_damaged):
            with suppress(sqlite3.DatabaseError):
                self._is_rescued = not self._pragma("wal_checkpoint(TRUNCATE)")  # 1 if it is busy

    def _is_overwritten(self) -> bool:
        status = self.files[0].stat()
        if (status.st_size, status.st_mtime_ns) == (self._size, self._changed_at):
            return False
        if status.st_size < self._size:
            # Only VACUUM may shrink the file, and it raises the schema's version.
            if (version := self._pragma("schema_version")) <= self._schema_version:
                return True
            self._schema_version = version
        self._size, self._changed_at = status.st_size, status.st_mtime_ns
        return self._owner_on_disk() not in self._owners

    def _owner_on_disk(self) -> int | None:
        """Read the file's own header through SQLite: to close it any other way drops its locks."""
        address = f"{self.files[0].as_uri()}?mode=ro&immutable=1"
        with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(address, uri=True)) as bare:
            bare.execute("PRAGMA writable_schema = ON")  # a checkpoint may be half done
            return int(bare.execute("PRAGMA application_id").fetchone()[0])
        return None

    def _has_broken_log(self) -> bool:
        """After a log is cut short, the next commit leaves zeros where its header was."""
        with suppress(FileNotFoundError), self._log.open("rb", buffering=0) as log:
            # A full disk can leave a new log with part of its header, which harms nothing.
            return not _LOG_MAGIC.startswith(log.read(len(_LOG_MAGIC)))
        return False

    def _pragma(self, name: str) -> int:
        return int(self._connection.execute(f"PRAGMA {name}").fetchone()[0])


def _identity(path: Path) -> tuple[int, int] | None:
    with suppress(FileNotFoundError, NotADirectoryError):
        status = path.stat()
        return status.st_dev, status.st_ino
    return None
