"""Filling in the templates of `layouts.yaml` and of each language's phrases."""

import random
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from importlib.resources import files
from typing import Literal, NamedTuple
from zlib import crc32

import yaml

Role = Literal["ask", "joiner", "surrounding"]
Side = Literal["training", "held_out", "all"]

_SLOT = re.compile(r"\{([a-z_]+\??|[^{}]*\|[^{}]*)\}")
_ELEMENT_EDGE = re.compile(r"</>|<([^\s<>/!@]+)[^<>]*(?<!/)>")
_HELD_OUT_EVERY = 6  # phrases
_MIN_TO_HOLD_OUT = 20  # phrases in a list


class Piece(NamedTuple):
    text: str
    role: Role = "surrounding"


Slots = Mapping[str, Callable[[], Sequence[Piece]]]
Phrases = Mapping[str, Sequence[str]]


@cache
def _lists(name: str) -> dict[str, list[str]]:
    text = (files(__package__) / "texts" / f"{name}.yaml").read_text(encoding="utf-8")
    lists: dict[str, list[str]] = yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    return lists


@cache
def phrases_in(language: str, side: Side) -> Phrases:
    """Some wordings are held out, so that the confidence is fitted on ones that are new."""

    def on_side(phrases: list[str]) -> list[str]:
        if side == "all" or len(phrases) < _MIN_TO_HOLD_OUT:
            return phrases
        ordered = sorted(phrases, key=lambda phrase: crc32(phrase.encode()))
        count = len(ordered) // _HELD_OUT_EVERY
        return ordered[:count] if side == "held_out" else ordered[count:]

    own = _lists(f"phrases.{language}")
    return _lists("layouts") | {name: on_side(phrases) for name, phrases in own.items()}


def all_phrases(language: str) -> Iterator[str]:
    return (phrase for found in phrases_in(language, "all").values() for phrase in found)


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
