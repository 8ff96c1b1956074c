"""When two requests are the same. Bundles and stores hold these keys, so none may change."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence

from router_model.schema.request import Turn
from router_model.text.masking import mask
from router_model.text.normalisation import digest, normalise, words

STORED_CHARACTERS = 4000  # the decision store keeps this much of a turn
STORED_TURNS = 32

_DIGITS = re.compile(r"\d+")


def request_key(turns: Iterable[Turn], fold: Callable[[str], str] = normalise) -> str:
    """Two requests are the same if their turns have the same normalised texts."""
    return digest("\n".join(fold(turn.text) for turn in turns))


def fingerprint(turns: Iterable[Turn]) -> int:
    """Return the key as an int64, the form in which a bundle lists its training rows."""
    return int(request_key(turns), 16) >> 1


def near_duplicate_key(turns: Iterable[Turn]) -> str:
    """Return the key without numbers and punctuation, by which the review queue groups."""

    def template(text: str) -> str:
        text = _DIGITS.sub("0", normalise(text))
        return " ".join(words(text)) or text

    return request_key(turns, template)


def clipped(text: str) -> str:
    """Keep the start and the end, where the request beside a long paste is."""
    half = STORED_CHARACTERS // 2
    return text if len(text) <= STORED_CHARACTERS else f"{text[:half]}\n{text[1 - half :]}"


def in_context(turns: Iterable[Turn], current_agent: str | None) -> list[Turn]:
    """Return what a request's key is made of. The current agent counts as a first turn."""
    return [*turns] if current_agent is None else [Turn(current_agent), *turns]


def correction_key(turns: Sequence[Turn], current_agent: str | None = None) -> str:
    """Return the key of a request in its context, which it shares with its stored copy."""
    stored = (Turn(clipped(turn.text)) for turn in turns[-STORED_TURNS:])
    return request_key(in_context(stored, current_agent))


def find_correction(
    turns: Sequence[Turn], keys: Collection[str], current_agent: str | None = None
) -> str | None:
    """Return the request's correction key, or else that of its masked form, if it is in `keys`."""
    if not keys:
        return None
    if (key := correction_key(turns, current_agent)) in keys:
        return key
    own = [Turn(clipped(turn.text)) for turn in turns[-STORED_TURNS:]]
    masked = [Turn(mask(turn.text)) for turn in own]
    return key if masked != own and (key := correction_key(masked, current_agent)) in keys else None
