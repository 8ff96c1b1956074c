"""When two requests are the same. Bundles and stores hold these keys, so none may change."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

from router_model.schema.request import ContextValues, Turn
from router_model.text.masking import mask
from router_model.text.normalisation import digest, normalise, words

STORED_CHARACTERS = 20_000  # the decision store keeps this much of the last turn
EARLIER_CHARACTERS = 4000  # and of each turn before it
STORED_TURNS = 32

_DIGITS = re.compile(r"\d+")
_MARKER = 22  # characters that stand for what was cut
_LONGEST_PRIVATE = 1000  # characters of one address or number, at most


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


def clipped(text: str, limit: int = EARLIER_CHARACTERS, *, masked: bool = False) -> str:
    """Keep a long text's start and end, around a digest that tells it from others with the same."""
    if len(text) <= limit:
        return clipped(mask(text), limit) if masked else text
    half = (limit - _MARKER) // 2
    start, end = text[:half], text[-half:]
    if masked:  # with a margin, since half an address is not recognised as one
        start = mask(text[: half + _LONGEST_PRIVATE])[:-_LONGEST_PRIVATE][:half]
        end = mask(text[-half - _LONGEST_PRIVATE :])[_LONGEST_PRIVATE:][-half:]
    return f"{start}\n[…{digest(text)}…]\n{end}"


def stored_turns(turns: Sequence[Turn], *, masked: bool = False) -> list[Turn]:
    """Return as much of a conversation as the decision store keeps."""
    limits = [*[EARLIER_CHARACTERS] * (min(len(turns), STORED_TURNS) - 1), STORED_CHARACTERS]
    return [
        Turn(
            clipped(turn.text, limit, masked=masked),
            turn.by_user,
            tuple(clipped(name, masked=masked) for name in turn.attachments),
        )
        for turn, limit in zip(turns[-STORED_TURNS:], limits, strict=False)
    ]


def in_context(
    turns: Sequence[Turn], current_agent: str | None, context: ContextValues = ()
) -> list[Turn]:
    """Return what a request's key is made of: all else that the model reads counts as turns."""
    before = [f"{field}={value}" for field, value in context]
    before += [f"attachment={name}" for turn in turns for name in turn.attachments]
    return [*map(Turn, before if current_agent is None else [*before, current_agent]), *turns]


def with_values(key: str, context: ContextValues) -> str:
    """Narrow a key to these values of the context. A store keeps it without, for any model."""
    return digest("\n".join([key, *map("=".join, context)])) if context else key


def correction_key(
    turns: Sequence[Turn], current_agent: str | None = None, context: ContextValues = ()
) -> str:
    """Return the key of a request in its context, which it shares with its stored copy."""
    return with_values(request_key(in_context(stored_turns(turns), current_agent)), context)


def find_correction(
    turns: Sequence[Turn],
    keys: Collection[str],
    current_agent: str | None = None,
    context: ContextValues = (),
) -> str | None:
    """Return the key in `keys` of any form in which a store may hold this request."""
    tried = []
    for form in _stored_forms(turns) if keys else ():
        if form not in tried:
            if (key := with_values(request_key(in_context(form, current_agent)), context)) in keys:
                return key
            tried.append(form)
    return None


def _stored_forms(turns: Sequence[Turn]) -> Iterator[list[Turn]]:
    yield stored_turns(turns)
    yield stored_turns(turns, masked=True)
    # Stores up to format 3 kept no attachments, and cut each turn before they masked it.
    turns = turns[-STORED_TURNS:]
    if any(turn.attachments or len(turn.text) > EARLIER_CHARACTERS for turn in turns):
        yield (cut := [Turn(_cut_without_digest(turn.text)) for turn in turns])
        yield [Turn(_cut_without_digest(mask(turn.text))) for turn in cut]


def _cut_without_digest(text: str) -> str:
    half = EARLIER_CHARACTERS // 2
    return text if len(text) <= EARLIER_CHARACTERS else f"{text[:half]}\n{text[1 - half :]}"
