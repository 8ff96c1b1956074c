"""Finding users' files and reading them as text."""

from collections.abc import Collection
from pathlib import Path

import charset_normalizer

from router_model.errors import InputError


def find_files(path: Path, suffixes: Collection[str]) -> list[Path]:
    """The file itself, or a folder's files of these kinds, less hidden and Office lock files."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder. Check the path.")
    if not path.is_dir():
        return [path]
    found = sorted(
        file
        for file in path.rglob("*")
        if file.suffix.lower() in suffixes
        and file.is_file()
        and not any(part.startswith((".", "~$")) for part in file.relative_to(path).parts)
    )
    if not found:
        raise InputError(f"{path}: the folder holds no {', '.join(sorted(suffixes))} file.")
    return found


def read_bytes(path: Path, max_bytes: int) -> bytes:
    try:
        if path.stat().st_size > max_bytes:
            raise InputError(f"{path}: larger than the limit of {max_bytes >> 20} MB. Split it.")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}).") from error


def read_text(path: Path, max_bytes: int) -> str:
    match = charset_normalizer.from_bytes(
        read_bytes(path, max_bytes), cp_isolation=["utf_8", "utf_16", "gb18030", "cp1252"]
    ).best()
    if match is None:
        raise InputError(
            f"{path}: not text in UTF-8, UTF-16, GBK or Windows-1252. Save it as UTF-8."
        )
    return str(match)
