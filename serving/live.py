"""The model in service, which follows its folder and its rules file."""

import ctypes
import gc
import logging
import sys
from contextlib import AbstractContextManager
from pathlib import Path

from router_model import Router, load_rules
from router_model.bundle import CONTENTS, MANIFEST, Bundle, read_bundle
from serving.followed import POLL_S, Followed
from serving.periodic import every

logger = logging.getLogger(__name__)


class LiveRouter:
    """A request takes `router` once, and so is decided by one model from start to end."""

    def __init__(self, folder: Path, rules: Path | None, threshold: float | None) -> None:
        files = [folder / name for name in (MANIFEST, *CONTENTS)]
        self._model = Followed(lambda: files, lambda: _warmed(read_bundle(folder)))
        self._rules = Followed(
            lambda: [rules] if rules else [], lambda: load_rules(rules) if rules else None
        )
        self._threshold = threshold
        self._put_in_service()

    @property
    def error(self) -> str | None:
        return self._model.error or self._rules.error

    def following(self) -> AbstractContextManager[None]:
        return every(POLL_S, self._refresh)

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
