"""The model in service, reloaded when its folder, its rules or its agents change."""

import ctypes
import gc
import logging
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from router_model import InputError, Router, load_rules
from router_model.agents.capabilities import SUFFIXES, Capability, load_capabilities
from router_model.agents.labels import Labels, find_conflict
from router_model.bundle.contents import Bundle
from router_model.bundle.layout import CONTENTS, FORMAT_VERSION, MANIFEST
from router_model.bundle.reader import read_bundle
from router_model.config.files import find_files
from router_model.routing.changes import in_effect
from router_model.routing.corrections import Correction, with_corrections
from router_model.routing.overlay import Overlay
from router_model.rules.loading import reload_rules
from server_platform.periodic import periodically
from server_platform.sqlite_file import StoreUnavailable
from server_platform.watch import POLL_S, Watched
from serving.runtime.settings import Settings
from serving.store import agents
from serving.store.database import Store, state
from serving.store.labels import corrections

logger = logging.getLogger(__name__)

_ADDED_POLL_S = 0.3
_TEXT_KEYS = "description", "good_at", "not_good_at", "data_sources", "scenarios", "examples"


class LiveRouter:
    """A request takes `router` once, and so is decided by one model from start to end."""

    def __init__(self, folder: Path, settings: Settings, agent_store: Store) -> None:
        files, rules = [folder / name for name in (MANIFEST, *CONTENTS)], settings.rules
        self._model = Watched(lambda: files, lambda: _read_and_warm_up(folder))
        self._rules = Watched(
            lambda: [rules] if rules else [],
            lambda: load_rules(rules) if rules else None,
            lambda: reload_rules(rules) if rules else None,
        )
        self._files = Watched(
            lambda: _files_in(settings.agents),
            lambda: load_capabilities(settings.agents, logger.warning) if settings.agents else [],
        )
        self._threshold, self._store = settings.threshold, agent_store
        self._added: list[Capability] = []
        self._fingerprint: object = None
        self._corrections: list[Correction] = []
        self._revision = 0  # of those
        self._lock = threading.Lock()
        self._rebuild_overlay()
        self.refresh_added()
        self._prune_vectors()

    @property
    def error(self) -> str | None:
        return self._model.error or self._rules.error or self._files.error

    @property
    def conversion(self) -> str | None:
        if (old := self._model.value.trained_format) >= FORMAT_VERSION:
            return None
        return f"This model was converted from format {old}. Training again gives a better one."

    def ignored_in(self, file: Capability) -> str | None:
        """Say why the texts of an added file do not change the router, if they do not."""
        keys = ", ".join(f'"{key}"' for key in _TEXT_KEYS if getattr(file, key))
        if keys and any(own.name == file.name for own in self._files.value):
            return f"{keys}: not used, since the agent's file in --agents outranks it. Edit that."
        if keys and file.name in self.trained_names:
            return (
                f"{keys}: the model was trained on this agent, and does not change until it is "
                "trained again. Give `train --agents` the output of `export --agents`."
            )
        return None

    def added(self, name: str) -> Capability | None:
        return next((file for file in self._added if file.name == name), None)

    def conflict_with(self, file: Capability) -> str | None:
        """Say why this file cannot be added, if it gives a name a second meaning."""
        files, trained = self._files.value, self._model.value.policy.labels
        if Labels(files).after(trained).is_old_name(file.name):
            today = " and ".join(sorted(self.router.policy.labels.agents_meant([file.name])))
            return f'"{file.name}" is an old name of {today}. Use the name of today.'
        others = [one for one in in_effect(files, self._added, trained) if one.name != file.name]
        conflict = find_conflict([*others, file])
        return conflict[1] if conflict else None

    @contextmanager
    def watching(self) -> Iterator[None]:
        with periodically(POLL_S, self._refresh), periodically(_ADDED_POLL_S, self.refresh_added):
            yield

    def refresh_added(self) -> None:
        """While the store fails, the added agents and the corrections stay as they are."""
        with self._lock, suppress(StoreUnavailable):
            if (latest := agents.fingerprint(self._store)) != self._fingerprint:
                self._added, self._fingerprint = agents.load_all(self._store), latest
                self._rebuild_router()
            if (revision := state(self._store)["corrections"]) != self._revision:
                self._corrections, self._revision = corrections(self._store), revision
                self._apply_corrections()

    def _refresh(self) -> None:
        if self._model.refresh() | self._rules.refresh():
            with self._lock:
                self._rebuild_overlay()
            self._prune_vectors()
            _release_memory()
        if self._files.refresh():
            with self._lock:
                self._rebuild_router()
            logger.info("Loaded the capability files of %d agents", len(self._files.value))

    def _rebuild_overlay(self) -> None:
        bundle = self._model.value.overridden(self._rules.value, self._threshold)
        self._vectors = agents.VectorCache(self._store)
        self._overlay = Overlay(bundle, self._vectors.get)
        self._rebuild_router()
        version, rules = bundle.manifest.model_version, bundle.policy.rules.rules
        logger.info("Loaded model %s. Rules: %d", version, len(rules))
        for warning in filter(None, (self.conversion, *bundle.policy.rules.warnings)):
            logger.warning(warning)

    def _prune_vectors(self) -> None:
        if self._fingerprint:  # else the agents are not loaded yet
            self._vectors.prune()

    def _rebuild_router(self) -> None:
        self._uncorrected = self._overlay.over(self._added, self._files.value)
        self._apply_corrections()
        labels = self.bundle.policy.labels
        described = in_effect(self._files.value, self._added, self._model.value.policy.labels)
        self.capabilities = {file.name: file for file in described}
        self.trained_names = {labels.current(agent.name) for agent in self._model.value.agents}

    def _apply_corrections(self) -> None:
        self.bundle = with_corrections(self._uncorrected, self._corrections)
        self.router = Router(self.bundle)


def _files_in(path: Path | None) -> list[Path]:
    try:
        return find_files(path, SUFFIXES) if path else []
    except (InputError, OSError):  # loading them then says what is wrong
        return []


def _read_and_warm_up(folder: Path) -> Bundle:
    Router(bundle := read_bundle(folder)).route("warm up 预热")
    return bundle


def _release_memory() -> None:
    """glibc keeps a freed model's pages, and each reload would add to them."""
    gc.collect()
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
