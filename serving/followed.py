"""A value that follows the files that it is made from."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Generic, TypeVar

from router_model import RouterError

logger = logging.getLogger(__name__)

POLL_S = 1.0

_Value = TypeVar("_Value")


class Followed(Generic[_Value]):
    """The last good value that was loaded from some files."""

    def __init__(self, files: Callable[[], Sequence[Path]], load: Callable[[], _Value]) -> None:
        self._files, self._load = files, load
        self._tried = self._seen = self._state()
        self.value = load()
        self.error: str | None = None  # why the files as they are now were not taken

    def refresh(self) -> bool:
        """Load files that have changed and then lain still for one call. Says if it did."""
        before, self._seen = self._seen, self._state()
        if self._seen != before or self._seen == self._tried:
            return False
        self._tried = self._seen
        try:
            value = self._load()
        except RouterError as error:
            self.error = str(error)
            logger.warning("%s What was loaded before stays in service.", error)
            return False
        if self._state() != self._tried:  # replaced meanwhile, so it may be half of each
            return False
        self.value, self.error = value, None
        return True

    def _state(self) -> list[tuple[int, ...] | None]:
        return [_stamp(file) for file in self._files()]


def _stamp(file: Path) -> tuple[int, ...] | None:
    try:
        stat = file.stat()
    except OSError:
        return None
    return stat.st_ino, stat.st_size, stat.st_ctime_ns
