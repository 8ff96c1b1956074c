"""Filling in the templates of `layouts.yaml` and of each language's phrases."""

import random
import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Literal, NamedTuple
from zlib import crc32

import yaml

from training.augment.languages import TEXTS, shipped_texts

Role = Literal["ask", "joiner", "surrounding"]
Side = Literal["training", "held_out"]

_SLOT = re.compile(r"\{([a-z_]+\??|[^{}]*\|[^{}]*)\}")
_ELEMENT_EDGE = re.compile(r"</>|<([^\s<>/!@]+)[^<>]*(?<!/)>")
_HELD_OUT_EVERY = 8  # phrases
_MIN_TO_HOLD_OUT = 40  # phrases in a list


class Piece(NamedTuple):
    text: str
    role: Role = "surrounding"


Slots = Mapping[str, Callable[[], Sequence[Piece]]]
Phrases = Mapping[str, Sequence[str]]


@cache
def phrases_in(language: str, side: Side) -> Phrases:
    """Some wordings are held out, so that the confidence is fitted on ones that are new."""

    def on_side(phrases: list[str]) -> list[str]:
        if len(phrases) < _MIN_TO_HOLD_OUT:
            return phrases
        ordered = sorted(phrases, key=lambda phrase: crc32(phrase.encode()))
        count = len(ordered) // _HELD_OUT_EVERY
        return ordered[:count] if side == "held_out" else ordered[count:]

    layouts: dict[str, list[str]] = yaml.safe_load((TEXTS / "layouts.yaml").read_bytes())
    names = sorted(file.stem for file in (TEXTS / language).glob("*.txt"))
    return layouts | {name: on_side(shipped_texts(name, language)) for name in names}


def fill(
    name: str, phrases: Callable[[str], Sequence[str]], slots: Slots, rng: random.Random
) -> list[Piece]:
    """One entry of a list, with its choices made and its slots filled."""
    if name in slots:
        return list(slots[name]())
    pieces: list[Piece] = []
    for index, part in enumerate(_parts(rng.choice(phrases(name)))):
        if index % 2 == 0:
            pieces.append(Piece(part))
        elif "|" in part:
            pieces.append(Piece(rng.choice(part.split("|"))))
        elif not part.endswith("?") or rng.random() < 0.5:
            pieces += fill(part.removesuffix("?"), phrases, slots, rng)
    return pieces


@cache
def _parts(template: str) -> list[str]:
    """Literal text and slots, in turn."""
    return _SLOT.split(template)


def with_elements_closed(pieces: Sequence[Piece]) -> list[Piece]:
    """Each `</>` gets the name of the element that it closes."""
    closed: list[Piece] = []
    for piece in pieces:
        while "</>" in piece.text:
            before, _, after = piece.text.partition("</>")
            opened: list[str] = []
            written = "".join(earlier.text for earlier in closed) + before
            for edge in _ELEMENT_EDGE.finditer(re.sub(r"</[^<>]+>", "</>", written)):
                opened = [*opened, edge[1]] if edge[1] else opened[:-1]
            piece = Piece(f"{before}</{opened[-1] if opened else 'end'}>{after}", piece.role)
        closed.append(piece)
    return closed
