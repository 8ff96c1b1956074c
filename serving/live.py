"""The model in service, which follows its folder and its rules file."""

import ctypes
import gc
import logging
import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Generic, TypeVar

from router_model import Router, RouterError, load_rules
from router_model.bundle import CONTENTS, MANIFEST, Bundle, read_bundle
from serving.periodic import every

logger = logging.getLogger(__name__)

_POLL_S = 1.0

_Value = TypeVar("_Value")


class Followed(Generic[_Value]):
    """The last good value that was loaded from some files."""

    def __init__(self, files: Sequence[Path], load: Callable[[], _Value]) -> None:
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
        return [_stamp(file) for file in self._files]


def _stamp(file: Path) -> tuple[int, ...] | None:
    try:
        stat = file.stat()
    except OSError:
        return None
    return stat.st_ino, stat.st_size, stat.st_ctime_ns


class LiveRouter:
    """A request takes `router` once, and so is decided by one model from start to end."""

    def __init__(self, folder: Path, rules: Path | None, threshold: float | None) -> None:
        files = [folder / name for name in (MANIFEST, *CONTENTS)]
        self._model = Followed(files, lambda: _warmed(read_bundle(folder)))
        self._rules = Followed(
            [rules] if rules else [], lambda: load_rules(rules) if rules else None
        )
        self._threshold = threshold
        self._put_in_service()

    @property
    def error(self) -> str | None:
        return self._model.error or self._rules.error

    def following(self) -> AbstractContextManager[None]:
        return every(_POLL_S, self._refresh)

    def _refresh(self) -> None:
        if self._model.refresh() | self._rules.refresh():
            self._put_in_service()
            _release_memory()

    def _put_in_service(self) -> None:
        self.bundle = self._model.value.overridden(self._rules.value, self._threshold)
        self.router = Router(self.bundle)
        version, rules = self.bundle.manifest.model_version, self.bundle.policy.rules.rules
        logger.info("Loaded model %s, with %d rules", version, len(rules))


def _warmed(bundle: Bundle) -> Bundle:
    Router(bundle).route("warm up 预热")
    return bundle


def _release_memory() -> None:
    """glibc keeps a freed model's pages, and each reload would add to them."""
    gc.collect()
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
