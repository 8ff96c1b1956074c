"""The one spelling of a text that rules, training and the model all see."""

import hashlib
import re
import unicodedata
from functools import cache

import opencc

# Scripts written without spaces between words, as the inside of a character class.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003134f"

_INVISIBLE_CHARACTERS = "\x00\u00ad\u200b\u200e\u200f\u2060\ufe0f\ufeff"
_INVISIBLE = re.compile(f"[{_INVISIBLE_CHARACTERS}]")
_VISIBLE = re.compile(f"[^\\s{_INVISIBLE_CHARACTERS}]")
_UNSPACED_CHARACTER = re.compile(f"[{UNSPACED}]")
_WORD = re.compile(f"[{UNSPACED}]|[^\\W{UNSPACED}]+")


@cache
def _converter() -> opencc.OpenCC:
    return opencc.OpenCC("t2s")


class _Simplified(dict[int, str]):
    """A table by character, so that a keyword folds the same alone and inside a sentence."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        if not _UNSPACED_CHARACTER.match(character):
            raise LookupError(code)
        self[code] = simplified = str(_converter().convert(character))
        return simplified


_SIMPLIFIED = _Simplified()


def well_formed(text: str) -> str:
    """Replace half surrogate pairs, which JSON allows and nothing downstream accepts."""
    return text if text.isascii() else text.encode("utf-8", "replace").decode("utf-8")


def fold_width(text: str) -> str:
    return _INVISIBLE.sub("", unicodedata.normalize("NFKC", well_formed(text)))


def normalise(text: str) -> str:
    """Fold case, width, traditional characters and runs of white space."""
    folded = fold_width(text).casefold()
    if not folded.isascii():
        folded = folded.translate(_SIMPLIFIED)
    return " ".join(folded.split())


def is_blank(text: str) -> bool:
    return _VISIBLE.search(text) is None


def words(text: str) -> list[str]:
    """In an unspaced script each character counts as a word."""
    return _WORD.findall(text)


def word_spans(text: str) -> list[tuple[int, int]]:
    return [match.span() for match in _WORD.finditer(text)]


def digest(text: str) -> str:
    return hashlib.sha256(well_formed(text).encode()).hexdigest()[:16]
