"""The one spelling of a text that rules, training and the model all see."""

import hashlib
import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import cache, partial

import opencc

# Scripts written without spaces between words, as the inside of a character class.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003134f"

_INVISIBLE_CHARACTERS = "\x00\u00ad\u200b\u200e\u200f\u2060\ufe0f\ufeff"
_VISIBLE = re.compile(f"[^\\s{_INVISIBLE_CHARACTERS}]")
_UNSPACED_CHARACTER = re.compile(f"[{UNSPACED}]")
_WORD = re.compile(f"[{UNSPACED}]|[^\\W{UNSPACED}]+")

# A text is folded in slices, since one call holds the interpreter and may multiply the text.
_SLICE = 1 << 15
_COMPOSED_SLICES = 2  # at each end of a text, since composing is by far the slowest step
_SPARE_GROWTH = 512  # characters, besides half of a slice's length
_MAY_COMBINE = "\\W\u1160-\u11ff\u3131-\u318e\uff9e-\uffdc"  # marks, and letters that act as marks
_MARKS = re.compile(f"[{_MAY_COMBINE}]{{0,32}}")
# Sorting a run of marks takes quadratic time, so a run is cut, as in Unicode's stream-safe format.
_SEGMENT = re.compile(f"(?:[^{_MAY_COMBINE}]{{1,64}}+{_MARKS.pattern}+){{1,32}}|(?s:.){{1,32}}")
_MAX_CACHED = 150_000  # characters in a table, which is about all that Unicode has assigned


@cache
def _converter() -> opencc.OpenCC:
    return opencc.OpenCC("t2s")


class _Table(dict[int, str]):
    """A table for `str.translate` that fills as it meets characters."""

    def __init__(self, convert: Callable[[str], str]) -> None:
        self._convert = convert

    def __missing__(self, code: int) -> str:
        converted = self._convert(chr(code))
        if len(self) < _MAX_CACHED:
            self[code] = converted
        return converted


def _simplified(character: str) -> str:
    """It takes one character, so that a keyword folds the same alone and inside a sentence."""
    is_unspaced = _UNSPACED_CHARACTER.match(character)
    return str(_converter().convert(character)) if is_unspaced else character


_SIMPLIFIED = _Table(_simplified)
_COMPATIBLE = _Table(partial(unicodedata.normalize, "NFKC"))


def well_formed(text: str) -> str:
    """Replace half surrogate pairs, which JSON allows and nothing downstream accepts."""
    return text if text.isascii() else text.encode("utf-8", "replace").decode("utf-8")


def fold_width(text: str) -> str:
    """Apply NFKC, but not to a slice that it would lengthen by half, as no prose is."""
    if text.isascii():
        return text.replace("\0", "")
    if len(text) <= _SLICE:
        return _fold_slice(text)
    inner = range(_COMPOSED_SLICES, len(text) // _SLICE - _COMPOSED_SLICES)
    slices = enumerate(_slices(text))
    return "".join(_fold_slice(one, composed=number not in inner) for number, one in slices)


def normalise(text: str) -> str:
    """Fold case, width, traditional characters and runs of white space."""
    return fold_the_rest(fold_width(text))


def fold_the_rest(text: str) -> str:
    """Finish `normalise` for a text whose width is folded."""
    if len(text) <= _SLICE:
        return " ".join(_fold_letters(text).split())
    pieces = [" "]
    for one in _slices(text):
        piece = " ".join(f"|{_fold_letters(one)}|".split())[1:-1]  # a space at either end stays
        if piece := piece.lstrip() if pieces[-1].endswith(" ") else piece:
            pieces.append(piece)
    pieces[-1] = pieces[-1].rstrip()
    return "".join(pieces[1:])


def _slices(text: str) -> Iterator[str]:
    """No letter is parted from its marks."""
    start = 0
    while start < len(text):
        end = _MARKS.match(text, start + _SLICE).end()  # type: ignore[union-attr]
        yield text[start:end]
        start = end


def _fold_slice(text: str, *, composed: bool = True) -> str:
    # The test for NFKC itself composes, where it meets a mark.
    if not unicodedata.is_normalized("NFKC" if composed else "NFKD", text := well_formed(text)):
        text = _compatible(text, composed)
    for invisible in _INVISIBLE_CHARACTERS:
        text = text.replace(invisible, "")
    return text


def _compatible(text: str, composed: bool) -> str:
    """NFKC by character first, so that the slow step of composing passes over most segments."""
    spelt = text.translate(_COMPATIBLE)
    if len(spelt) > 1.5 * len(text) + _SPARE_GROWTH:
        return text
    if not composed:
        return spelt
    return "".join([unicodedata.normalize("NFC", segment) for segment in _SEGMENT.findall(spelt)])


def _fold_letters(text: str) -> str:
    folded = text.casefold()
    if folded.isascii() or not _UNSPACED_CHARACTER.search(folded):
        return folded
    return folded.translate(_SIMPLIFIED)


def is_blank(text: str) -> bool:
    return _VISIBLE.search(text) is None


def words(text: str) -> list[str]:
    """In an unspaced script each character counts as a word."""
    return _WORD.findall(text)


def word_spans(text: str) -> list[tuple[int, int]]:
    return [match.span() for match in _WORD.finditer(text)]


def digest(text: str) -> str:
    return hashlib.sha256(well_formed(text).encode()).hexdigest()[:16]
