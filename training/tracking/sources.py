"""A model that the user names: a folder, or a `models:/` URI. Only a URI needs MLflow."""

import logging
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from router_model.bundle.contents import Bundle
from router_model.bundle.layout import CONTENTS, MANIFEST
from router_model.bundle.reader import read_bundle, verify_bundle
from router_model.errors import cause_of

if TYPE_CHECKING:
    from training.tracking.registry import Registry

logger = logging.getLogger(__name__)

_POLL_S = 1.5


def uri_of(model: Path) -> str | None:
    return model.as_posix() if model.as_posix().startswith("models:/") else None


@contextmanager
def on_disk(model: Path, *, following: bool = False) -> Iterator[Path]:
    """Yield the bundle's folder. If `following`, its contents change when the alias moves."""
    if (uri := uri_of(model)) is None:
        yield model
        return
    from training.tracking.registry import registry

    with tempfile.TemporaryDirectory(prefix="reach-model-") as scratch:
        with registry() as models:
            mirror = _Mirror(models, uri, Path(scratch))
            mirror.refresh()
        stopped = threading.Event()
        if following:
            threading.Thread(target=mirror.follow, args=[stopped], daemon=True).start()
        try:
            yield mirror.folder
        finally:
            stopped.set()


@contextmanager
def opened(model: Path) -> Iterator[tuple[Path, Bundle]]:
    """Yield the folder and the bundle. A registered version has its goal from the registry."""
    goal = None
    if uri := uri_of(model):
        from training.tracking.registry import registry

        with registry() as models:
            model = Path(uri := models.resolve(uri))
            goal = models.goal_of(uri)
    with on_disk(model) as folder:
        bundle = read_bundle(folder)
        yield folder, replace(bundle, goal=goal or bundle.goal)


def load(model: Path) -> Bundle:
    with opened(model) as (_, bundle):
        return bundle


class _Mirror:
    """One process asks MLflow, and the workers watch its folder as they would any other."""

    def __init__(self, models: "Registry", uri: str, scratch: Path) -> None:
        self.folder = scratch / "bundle"
        self.folder.mkdir()
        self._models, self._uri, self._scratch = models, uri, scratch
        self._version = ""

    def refresh(self) -> None:
        """Rename each file into place, since Windows lets few users make a symbolic link.

        A worker never takes a mix of two versions: it checks the files against their manifest,
        and drops what it has read if they changed meanwhile.
        """
        if (version := self._models.resolve(self._uri)) == self._version:
            return
        with tempfile.TemporaryDirectory(dir=self._scratch) as download:
            verify_bundle(new := self._models.download(version, Path(download)))
            self._version = ""  # if a rename fails, the folder is of no version
            for name in (*CONTENTS, MANIFEST):
                if (new / name).exists():
                    (new / name).replace(self.folder / name)
                else:
                    (self.folder / name).unlink(missing_ok=True)
        self._version = version

    def follow(self, stopped: threading.Event) -> None:
        failing = False
        while not stopped.wait(3 * _POLL_S if failing else _POLL_S):
            try:
                self.refresh()
                failing = False
            except Exception as error:  # each kind of store fails in its own way
                if not failing:
                    logger.warning("Cannot follow %s: %s", self._uri, cause_of(error))
                failing = True
