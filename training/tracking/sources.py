"""A model that the user names: a folder, or a `models:/` URI. Only a URI needs MLflow."""

import logging
import shutil
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from router_model.bundle.contents import Bundle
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
            yield mirror.link
        finally:
            stopped.set()


def load(model: Path) -> Bundle:
    with on_disk(model) as folder:
        return read_bundle(folder)


class _Mirror:
    """One process asks MLflow, and the workers follow a link as they would any folder."""

    def __init__(self, models: "Registry", uri: str, scratch: Path) -> None:
        self.link = scratch / "bundle"
        self._models, self._uri, self._scratch = models, uri, scratch
        self._version = ""
        self._downloads: list[Path] = []

    def refresh(self) -> None:
        if (version := self._models.resolve(self._uri)) == self._version:
            return
        download = Path(tempfile.mkdtemp(dir=self._scratch))
        try:
            verify_bundle(folder := self._models.download(version, download))
        except Exception:
            shutil.rmtree(download)
            raise
        (download / "link").symlink_to(folder)
        (download / "link").replace(self.link)
        self._version = version
        self._downloads.append(download)
        if len(self._downloads) > 2:  # a worker may still be reading the one before
            shutil.rmtree(self._downloads.pop(0))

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
