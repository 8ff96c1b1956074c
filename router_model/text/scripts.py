"""Which writing systems a text uses, and whether the model can read them."""

import unicodedata
from collections.abc import Collection
from functools import lru_cache

from router_model.text.normalisation import words

NO_LETTERS = "NONE"  # the script of a text made of digits, punctuation or emoji alone

_ENOUGH = 0.6  # of a text's words, which leaves room for a foreign name in it


@lru_cache(maxsize=1 << 14)
def script_of(letter: str) -> str:
    return unicodedata.name(letter, "UNKNOWN").split()[0]


def scripts_of(text: str) -> list[str]:
    """Return the script of each word that begins with a letter."""
    return [script_of(word[0]) for word in words(text) if word[0].isalpha()] or [NO_LETTERS]


def word_count(scripts: list[str]) -> float:
    """Two Chinese characters count as one word."""
    return max(1.0, len(scripts) - scripts.count("CJK") / 2)


def script_coverage(scripts: list[str], readable: Collection[str]) -> float:
    """Return a factor that falls from 1 to 0 as the readable words become a minority."""
    share = sum(map(scripts.count, set(scripts).intersection(readable))) / len(scripts)
    return min(1.0, share / _ENOUGH) ** 4
