"""Replacing a bundle's folder so that a failed run leaves the earlier one whole."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from router_model.bundle import layout
from router_model.errors import InputError

_OWN_FILES = {layout.MANIFEST, *layout.CONTENTS}


@contextmanager
def staging(out: Path) -> Iterator[Path]:
    """Yield an empty folder that takes the place of `out` if the block ends well."""
    target = out.resolve()
    _check_replaceable(out, target)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        scratch = tempfile.TemporaryDirectory(prefix=f".{target.name}.", dir=target.parent)
    except OSError as error:
        raise InputError(f"{out}: cannot write there ({error.strerror}).") from error
    with scratch:
        new, old = Path(scratch.name, "new"), Path(scratch.name, "old")
        new.mkdir()
        yield new
        _check_replaceable(out, target)
        if target.exists():
            # Notes and the like that the user keeps beside the model are not ours to delete.
            shutil.copytree(
                target,
                new,
                symlinks=True,
                dirs_exist_ok=True,
                ignore=lambda folder, _: _OWN_FILES if Path(folder) == target else (),
            )
        try:
            if target.exists():
                target.rename(old)
            new.rename(target)
        finally:
            if old.exists() and not target.exists():
                old.rename(target)


def _check_replaceable(out: Path, target: Path) -> None:
    if not target.exists():
        return
    if target.is_dir():
        if os.path.ismount(target) or target == Path.cwd():
            raise InputError(f"{out}: this folder cannot be replaced. Name one inside it as --out.")
        present = {entry.name for entry in target.iterdir()}
        if not present or len(present & _OWN_FILES) > len(_OWN_FILES) / 2:
            return
    raise InputError(f"{out}: exists and is not a model bundle. Give --out a new or empty folder.")
