"""Training examples, and those that a capability file gives."""

import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from router_model.agents.capabilities import Capability
from router_model.schema.request import ContextValues
from router_model.text.normalisation import normalise, word_spans, words

Kind = Literal["log", "example", "description", "excerpt", "name", "negative", "background"]

_EXCERPTS = 14  # from the file of an agent that has no requests at all
_MAX_CHARACTERS = 1000  # more than the encoder reads
_SENTENCE_END = re.compile(r"(?<=[。！？；])|(?<=[.!?;])\s+")
_WORD_BREAK = re.compile(r"[_./-]+|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")


@dataclass(frozen=True, order=True, slots=True)
class Example:
    text: str  # normalised
    agent: int  # for a negative, the agent that must not get it
    kind: Kind
    may_follow: bool = False  # the conversation before it may be what names the agent
    original: str = ""
    from_feedback: bool = False
    context: ContextValues = ()

    @property
    def is_request(self) -> bool:
        return self.kind in ("log", "example")

    @property
    def is_positive(self) -> bool:
        return self.agent >= 0 and self.kind != "negative"


Examples = Sequence[Example]


def example_of(text: str, agent: int, kind: Kind) -> Example:
    text = text.strip()[:_MAX_CHARACTERS]
    return Example(normalise(text), agent, kind, original=text)


def file_examples(capability: Capability, agent: int, logged: int | None) -> Iterator[Example]:
    """The fewer requests are `logged`, the more the description is augmented. None: not at all."""
    name, description = _WORD_BREAK.sub(" ", capability.name), capability.description
    lists = (*capability.good_at, *capability.scenarios, *capability.data_sources)
    sentences = [text for text in _SENTENCE_END.split(description) if len(words(text)) > 2]
    statements = [text for text in (description, *sentences, *lists) if text]
    requests = (logged or 0) + len(capability.examples)
    yield from (example_of(text, agent, "example") for text in capability.examples)
    yield from (example_of(text, agent, "description") for text in statements)
    yield from (example_of(text, agent, "negative") for text in capability.not_good_at)
    if re.search(r"[^\W\d]{2}", name) or not (requests or statements):
        yield example_of(name, agent, "name")
    if description and logged is not None:
        yield example_of(f"{name}: {description}", agent, "description")
        # A request touches one part of a description, in fewer words.
        rng, spans = random.Random(capability.name), word_spans(description)
        for _ in range(_EXCERPTS - requests - len(lists)):
            yield example_of(description[_excerpt(spans, rng)], agent, "excerpt")


def _excerpt(spans: list[tuple[int, int]], rng: random.Random) -> slice:
    length = min(rng.randint(4, 14), len(spans))
    first = rng.randint(0, len(spans) - length)
    return slice(spans[first][0], spans[first + length - 1][1]) if spans else slice(None)
