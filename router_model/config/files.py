"""Finding users' files and reading them as text."""

import codecs
import math
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import charset_normalizer

from router_model.errors import InputError

_SAMPLE_LINES = 1000
_MAX_CHAOS = 0.2  # the library's own limit, beyond which a decoding is no text
_ENCODINGS = {"utf_8": "UTF-8", "gb18030": "GBK", "cp1252": "Windows-1252"}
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
    """Judge by the lines that are not ASCII, or English would outvote a little Chinese."""
    with readable(path), path.open("rb") as file:
        start = file.peek()[:2]
        if start in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) or b"\0" in start:
            return "UTF-16"  # whose lines cannot be split as bytes. With no mark, it is refused.
        sample = b"".join(islice((line for line in file if not line.isascii()), _SAMPLE_LINES))
    matches = charset_normalizer.from_bytes(sample, cp_isolation=[*_ENCODINGS], threshold=math.inf)
    if any("utf_8" in match.could_be_from_charset for match in matches):
        return "UTF-8"  # which text hardly ever is by chance, however odd its characters
    if (best := matches.best()) is None or best.chaos >= _MAX_CHAOS:
        raise _not_text(path)
    return _ENCODINGS[best.encoding]


def _not_text(path: Path) -> InputError:
    return InputError(
        f"{path}: not text in one of UTF-8, UTF-16, GBK and Windows-1252. Save it as UTF-8."
    )
