"""A folder to work in: the example's files, and the DVC pipeline over them."""

import shutil
from pathlib import Path

from router_model import InputError

_PIPELINE = ("dvc.yaml", "params.yaml")
# no_scm, so that it works inside and outside a git repository alike.
_DVC_CONFIG = "[core]\n    no_scm = True\n    analytics = false\n    check_update = false\n"


def create_workspace(folder: Path, example: Path, pipeline: Path) -> None:
    """`pipeline` holds the project's own DVC files, whose paths begin with data/."""
    names = [*(entry.name for entry in example.glob("[!_]*")), *_PIPELINE]
    if taken := sorted(name for name in names if (folder / name).exists()):
        raise InputError(f"{folder}: already holds {', '.join(taken)}. Name a new folder.")
    shutil.copytree(
        example,
        folder,
        dirs_exist_ok=True,
        copy_function=shutil.copyfile,
        ignore=shutil.ignore_patterns("__pycache__"),
    )
    for name in _PIPELINE:
        text = (pipeline / name).read_text(encoding="utf-8")
        (folder / name).write_text(text.replace(": data/", ": "), encoding="utf-8")
    if not (dvc := folder / ".dvc").exists():
        dvc.mkdir()
        (dvc / "config").write_text(_DVC_CONFIG, encoding="utf-8")
        (dvc / ".gitignore").write_text("/config.local\n/tmp\n/cache\n", encoding="utf-8")
