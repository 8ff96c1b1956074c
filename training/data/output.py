"""What the commands write: a clean log, never over its sources, and a folder to work in."""

import os
import shutil
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path

from router_model.config.files import read_lines
from router_model.errors import InputError
from training.data.rows import Row

_PIPELINE = ("dvc.yaml", "params.yaml")
# no_scm, so that it works inside and outside a git repository alike.
_DVC_CONFIG = (
    "[core]\n    no_scm = True\n    analytics = false\n    check_update = false\n"
    "[parsing]\n    list = append\n"  # a list in params.yaml repeats its option
)


def check_output(out: Path, sources: Sequence[Path]) -> None:
    """Refuse a place that cannot take the rows, before the work of making them."""
    if any(out.resolve().is_relative_to(source.resolve()) for source in sources):
        raise InputError(f"{out}: lies among the logs that it is made from. Choose another --out.")
    if out.is_dir():
        raise InputError(f"{out}: is a folder. Give --out the name of a .jsonl file.")


def has_rows(out: Path) -> bool:
    return out.is_file() and out.stat().st_size > 0


def write_rows(out: Path, rows: Iterable[Row], *, append: bool = False) -> None:
    """A run that is broken off leaves the earlier file whole."""
    kept = [line.rstrip("\r\n") for line in read_lines(out)] if append and has_rows(out) else []
    lines = (f"{line}\n" for line in chain(kept, map(Row.to_json, rows)))
    if out.exists() and not out.is_file():  # such as /dev/stdout
        out.write_text("".join(lines), encoding="utf-8")
        return
    out = out.resolve()
    out.parent.mkdir(parents=True, exist_ok=True)
    partial = out.with_name(f".{out.name}.{os.getpid()}")
    try:
        with partial.open("w", encoding="utf-8") as file:
            file.writelines(lines)
        partial.replace(out)
    finally:
        partial.unlink(missing_ok=True)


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
