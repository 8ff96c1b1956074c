"""Filling in the templates of `layouts.yaml` and of each language's phrases."""

import random
import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple
from zlib import crc32

import yaml

from training.augment.languages import TEXTS as TRAINING_TEXTS
from training.augment.languages import texts_in

TEXTS = Path(__file__).with_name("texts")

# "own" is what the person wrote beside the ask. "foreign" is not theirs, or is withdrawn.
Role = Literal["ask", "joiner", "own", "foreign"]
Side = Literal["training", "held_out"]

_SLOT = re.compile(r"\{([a-z_]+\??|[^{}]*\|[^{}]*)\}")
_ELEMENT_EDGE = re.compile(r"</>|<([^\s<>/!@]+)[^<>]*(?<!/)>")
_HELD_OUT_EVERY = 8  # phrases
_MIN_TO_HOLD_OUT = 40  # phrases in a list


class Fragment(NamedTuple):
    text: str
    role: Role | None = None  # None until the layout that holds it is filled


Slots = Mapping[str, Callable[[], Sequence[Fragment]]]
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
    files = [file for root in (TRAINING_TEXTS, TEXTS) for file in (root / language).glob("*.txt")]
    return layouts | {file.stem: on_side(texts_in(file)) for file in sorted(files)}


def fill(
    name: str, phrases: Callable[[str], Sequence[str]], slots: Slots, rng: random.Random
) -> list[Fragment]:
    """One entry of a list, with its choices made and its slots filled."""
    if name in slots:
        return list(slots[name]())
    fragments: list[Fragment] = []
    for index, part in enumerate(_parts(rng.choice(phrases(name)))):
        if index % 2 == 0:
            fragments.append(Fragment(part))
        elif "|" in part:
            fragments.append(Fragment(rng.choice(part.split("|"))))
        elif not part.endswith("?") or rng.random() < 0.5:
            fragments += fill(part.removesuffix("?"), phrases, slots, rng)
    return fragments


@cache
def _parts(template: str) -> list[str]:
    """Literal text and slots, in turn."""
    return _SLOT.split(template)


def with_elements_closed(fragments: Sequence[Fragment]) -> list[Fragment]:
    """Each `</>` gets the name of the element that it closes."""
    closed: list[Fragment] = []
    for fragment in fragments:
        while "</>" in fragment.text:
            before, _, after = fragment.text.partition("</>")
            opened: list[str] = []
            written = "".join(earlier.text for earlier in closed) + before
            for edge in _ELEMENT_EDGE.finditer(re.sub(r"</[^<>]+>", "</>", written)):
                opened = [*opened, edge[1]] if edge[1] else opened[:-1]
            fragment = Fragment(
                f"{before}</{opened[-1] if opened else 'end'}>{after}", fragment.role
            )
        closed.append(fragment)
    return closed
