"""The model in service, reloaded when its folder, its rules file or the added agents change."""

import ctypes
import gc
import logging
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from router_model import Router, load_rules
from router_model.agents.capabilities import Capability
from router_model.bundle.contents import Bundle
from router_model.bundle.layout import CONTENTS, MANIFEST
from router_model.bundle.reader import read_bundle
from router_model.routing.overlay import Overlay
from serving.platform.periodic import periodically
from serving.platform.sqlite_file import StoreUnavailable
from serving.platform.watch import POLL_S, Watched
from serving.runtime.settings import Settings
from serving.store import agents
from serving.store.database import Store

logger = logging.getLogger(__name__)

_ADDED_POLL_S = 0.3


class LiveRouter:
    """A request takes `router` once, and so is decided by one model from start to end."""

    def __init__(self, folder: Path, settings: Settings, agent_store: Store | None) -> None:
        files, rules = [folder / name for name in (MANIFEST, *CONTENTS)], settings.rules
        self._model = Watched(lambda: files, lambda: _warm_up(read_bundle(folder)))
        self._rules = Watched(
            lambda: [rules] if rules else [], lambda: load_rules(rules) if rules else None
        )
        self._threshold, self._store = settings.threshold, agent_store
        self._added: list[Capability] = []
        self._fingerprint: object = None
        self._lock = threading.Lock()
        self._rebuild_overlay()
        self.refresh_added()

    @property
    def error(self) -> str | None:
        return self._model.error or self._rules.error

    @contextmanager
    def watching(self) -> Iterator[None]:
        with periodically(POLL_S, self._refresh), periodically(_ADDED_POLL_S, self.refresh_added):
            yield

    def refresh_added(self) -> None:
        """While the store fails, the agents stay as they are."""
        with self._lock, suppress(StoreUnavailable):
            if self._store and (latest := agents.fingerprint(self._store)) != self._fingerprint:
                self._added, self._fingerprint = agents.load_all(self._store), latest
                self._rebuild_router()

    def _refresh(self) -> None:
        if self._model.refresh() | self._rules.refresh():
            with self._lock:
                self._rebuild_overlay()
            _release_memory()

    def _rebuild_overlay(self) -> None:
        bundle = self._model.value.overridden(self._rules.value, self._threshold)
        self._overlay = Overlay(bundle)
        self.trained_names = {agent.name for agent in bundle.agents}
        self._rebuild_router()
        version, rules = bundle.manifest.model_version, bundle.policy.rules.rules
        logger.info("Loaded model %s, with %d rules", version, len(rules))

    def _rebuild_router(self) -> None:
        self.bundle = self._overlay.over(self._added)
        self.router = Router(self.bundle)


def _warm_up(bundle: Bundle) -> Bundle:
    Router(bundle).route("warm up 预热")
    return bundle


def _release_memory() -> None:
    """glibc keeps a freed model's pages, and each reload would add to them."""
    gc.collect()
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
