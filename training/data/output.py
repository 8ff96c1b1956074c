"""Writing rows as a clean log, and never over the logs that they came from."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from router_model.errors import InputError
from training.data.rows import Row


def check_output(out: Path, sources: Sequence[Path]) -> None:
    """Refuse a place that cannot take the rows, before the work of making them."""
    if any(out.resolve().is_relative_to(source.resolve()) for source in sources):
        raise InputError(f"{out}: lies among the logs that it is made from. Choose another --out.")
    if out.is_dir():
        raise InputError(f"{out}: is a folder. Give --out the name of a .jsonl file.")


def write_rows(out: Path, rows: Iterable[Row]) -> None:
    """A run that is broken off leaves the earlier file whole."""
    lines = (f"{row.to_json()}\n" for row in rows)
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
