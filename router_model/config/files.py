"""Finding users' files and reading them as text."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import charset_normalizer

from router_model.errors import InputError

_CHUNK = 2 << 20
_ENCODINGS = {
    "utf_8": "UTF-8",
    "utf_16": "UTF-16",
    "gb2312": "GBK",
    "gb18030": "GBK",
    "cp1252": "Windows-1252",
}
_SUPERSETS = {"UTF-8": "utf_8_sig", "GBK": "gb18030"}


def find_files(path: Path, suffixes: Collection[str]) -> list[Path]:
    """Return the file, or a folder's files of these kinds, less hidden and Office lock files."""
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


def check_size(path: Path, max_bytes: int) -> None:
    with readable(path):
        if path.stat().st_size > max_bytes:
            raise InputError(f"{path}: larger than the limit of {max_bytes >> 20} MB. Split it.")


@contextmanager
def readable(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}).") from error
    except UnicodeError as error:
        raise _not_text(path) from error


def read_bytes(path: Path, max_bytes: int) -> bytes:
    check_size(path, max_bytes)
    with readable(path):
        return path.read_bytes()


def read_lines(path: Path) -> Iterator[str]:
    """Stream the decoded lines, with their line ends as they are."""
    name = encoding_of(path)
    with readable(path), path.open(encoding=_SUPERSETS.get(name, name), newline="") as lines:
        yield from lines


def encoding_of(path: Path) -> str:
    with readable(path):
        matches = charset_normalizer.from_bytes(_encoding_sample(path), cp_isolation=[*_ENCODINGS])
    # English with a little Chinese scores higher as Windows-1252, which fits any bytes.
    # Text is hardly ever UTF-8 or GB2312, the common part of GBK, by chance.
    possible = [name for match in matches for name in match.could_be_from_charset]
    if not (found := [name for name in ("utf_8", "gb2312") if name in possible] or possible):
        raise _not_text(path)
    return _ENCODINGS[found[0]]


def _encoding_sample(path: Path) -> bytes:
    """Return whole lines from the first chunk of the file that is not plain ASCII."""
    with path.open("rb") as file:
        part = first = file.read(_CHUNK) + file.readline()
        while part.isascii() and part:
            part = file.read(_CHUNK) + file.readline()
    part = part or first
    return part.removesuffix(b"\n") if len(part) % 2 else part  # half a line end of UTF-16


def _not_text(path: Path) -> InputError:
    return InputError(
        f"{path}: not text in one of UTF-8, UTF-16, GBK and Windows-1252. Save it as UTF-8."
    )
