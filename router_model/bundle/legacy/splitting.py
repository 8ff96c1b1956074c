"""Cutting a request that asks for several things into one piece for each."""

import re
from collections.abc import Callable
from functools import cache

import numpy as np

from router_model.model.arrays import Floats
from router_model.text.normalisation import UNSPACED, words

MAX_PARTS = 5
MAX_CHARACTERS = 2000  # a longer message is a paste, and stays whole

_MAX_CUTS = 12
_CLEAR_CUT = 0.2
_CLEAR_COMMA = 0.95  # in English a bare comma mostly parts a request from its circumstances

_PAUSE = r"(?:[，；。？！、;?!\n]|[,.](?=\s))"
_JOINER = (
    r"(?:\b(?:and|then|also|plus|as well as|along with|additionally|after that|afterwards)\b"
    r"|并且|(?<![合兼吞归一])并(?![购发行列不没非未])|然后|接着|同时|另外|此外|顺便|以及|还要|还有|再(?![见次]))"
)
_CUT = re.compile(rf"(?:(?:{_PAUSE}|{_JOINER})[ \t\r]*)+", re.IGNORECASE)
_UNSPACED = re.compile(f"[{UNSPACED}]")


def split(text: str, probabilities: Callable[[str], Floats]) -> list[str]:
    """Grammar only proposes cuts. One is made where the sides ask for different agents."""
    pieces = [text.strip()]
    if len(text) > MAX_CHARACTERS:
        return pieces
    probabilities = cache(probabilities)
    while len(pieces) < MAX_PARTS:
        cuts = [
            (_separation(probabilities(left), probabilities(right)) - needed, index, [left, right])
            for index, piece in enumerate(pieces)
            for left, right, needed in _cuts(piece)
        ]
        margin, index, halves = max(cuts, key=lambda cut: cut[0], default=(0.0, 0, []))
        if margin <= 0:
            break
        pieces[index : index + 1] = halves
    return pieces


def _cuts(text: str) -> list[tuple[str, str, float]]:
    """Return the two sides of each possible cut, and the separation that it needs."""
    cuts = []
    for cut in _CUT.finditer(text):
        left, right = text[: cut.start()].strip(), text[cut.end() :].strip()
        if _can_stand_alone(left) and _can_stand_alone(right):
            cuts.append((left, right, _CLEAR_COMMA if cut[0].strip() == "," else _CLEAR_CUT))
    return cuts[:_MAX_CUTS]


def _can_stand_alone(piece: str) -> bool:
    return len(words(piece)) >= (3 if _UNSPACED.search(piece) else 2)


def _separation(left: Floats, right: Floats) -> float:
    """Estimate the probability that both sides are in scope and need different agents."""
    if left.argmax() == right.argmax():
        return 0.0
    return float(min(left.sum(), right.sum()) - np.sqrt(left * right).sum())
