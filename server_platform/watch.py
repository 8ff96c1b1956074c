"""A value that is reloaded when its files change."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Generic, TypeVar

from router_model import RouterError

logger = logging.getLogger(__name__)

POLL_S = 1.0

_Value = TypeVar("_Value")


class Watched(Generic[_Value]):
    """The last good value that was loaded from some files."""

    def __init__(
        self,
        files: Callable[[], Sequence[Path]],
        load: Callable[[], _Value],
        reload: Callable[[], _Value] | None = None,
    ) -> None:
        """`reload` takes the place of `load` once there is a value to lose."""
        self._files, self._load = files, reload or load
        self._tried = self._seen = self._fingerprints()
        self.value = load()
        self.error: str | None = None  # why the current files failed to load

    def refresh(self) -> bool:
        """Reload once changed files have been stable for one poll. Return whether it happened."""
        before, self._seen = self._seen, self._fingerprints()
        if self._seen != before or self._seen == self._tried:
            return False
        self._tried = self._seen
        try:
            value = self._load()
        except RouterError as error:
            self.error = str(error)
            logger.warning("%s What was loaded before stays in service.", error)
            return False
        if self._fingerprints() != self._tried:  # the files changed while they were being read
            return False
        self.value, self.error = value, None
        return True

    def _fingerprints(self) -> list[tuple[int, ...] | None]:
        return [_fingerprint(file) for file in self._files()]


def _fingerprint(file: Path) -> tuple[int, ...] | None:
    try:
        stat = file.stat()
    except OSError:
        return None
    return stat.st_ino, stat.st_size, stat.st_ctime_ns
