"""Rows and capability files as texts to learn from, each with the answer that it teaches."""

import random
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from router_model.agents.capabilities import Capability
from router_model.model.arrays import Integers
from router_model.text.normalisation import normalise, word_spans
from training.data.rows import Row

NO_AGENT = -2  # these two index the last columns of the training head
FOLLOW_UP = -1

Kind = Literal["log", "example", "description", "excerpt", "name", "declined", "background"]

_EXCERPTS = 14  # from the file of an agent that has no requests at all
_MAX_CHARACTERS = 1000  # more than the encoder reads


@dataclass(frozen=True, order=True, slots=True)
class Lesson:
    text: str  # normalised
    agent: int  # for a declined text, the agent that must not get it
    kind: Kind
    may_follow: bool = False  # the conversation before it may be what names the agent
    original: str = ""
    from_feedback: bool = False

    @property
    def is_request(self) -> bool:
        return self.kind in ("log", "example")

    @property
    def shows_agent(self) -> bool:
        return self.agent >= 0 and self.kind != "declined"


def lesson_of(text: str, agent: int, kind: Kind) -> Lesson:
    text = text.strip()[:_MAX_CHARACTERS]
    return Lesson(normalise(text), agent, kind, original=text)


def lessons_of(
    rows: Sequence[Row], capabilities: Sequence[Capability], names: Sequence[str], kind: Kind
) -> list[Lesson]:
    """Sorted and distinct, so that neither the files' order nor a repeated text sways training."""
    index = {name: at for at, name in enumerate(names)}
    labels = {(row.session_id, row.text): row.agent for row in rows}
    lessons = {
        replace(
            lesson_of(row.text, index.get(row.agent, NO_AGENT), kind),
            may_follow=_stays(row, labels),
            from_feedback=row.feedback_at is not None,
        )
        for row in rows
    }
    requests = Counter(lesson.agent for lesson in lessons)
    files = {capability.name: capability for capability in capabilities}
    for agent, name in enumerate(names):
        lessons.update(_from_file(files.get(name, Capability(name)), agent, requests[agent]))
    distinct = {(at.text, at.agent, at.kind, at.may_follow): at for at in sorted(lessons)}
    return list(distinct.values())


def _stays(row: Row, labels: dict[tuple[str, str], str]) -> bool:
    """Whether the row has turns before it, and is not known to change the agent."""
    asked = [turn.text for turn in row.turns[:-1] if turn.by_user]
    if not (asked and row.session_id):
        return len(row.turns) > 1
    return labels.get((row.session_id, asked[-1]), row.agent) == row.agent


def _from_file(capability: Capability, agent: int, requests: int) -> Iterator[Lesson]:
    spoken_name, statements = capability.spoken_name, capability.statements
    lists = (*capability.good_at, *capability.scenarios, *capability.data_sources)
    requests += len(capability.examples)
    yield from (lesson_of(text, agent, "example") for text in capability.examples)
    yield from (lesson_of(text, agent, "description") for text in statements)
    yield from (lesson_of(text, agent, "declined") for text in capability.not_good_at)
    if re.search(r"[^\W\d]{2}", spoken_name) or not (requests or statements):
        yield lesson_of(spoken_name, agent, "name")
    if capability.description:
        yield lesson_of(f"{spoken_name}: {capability.description}", agent, "description")
        # Requests touch one part of a description, in fewer words.
        chance = random.Random(capability.name)
        for _ in range(_EXCERPTS - requests - len(lists)):
            yield lesson_of(_excerpt(capability.description, chance), agent, "excerpt")


def _excerpt(text: str, chance: random.Random) -> str:
    spans = word_spans(text) or [(0, len(text))]
    length = min(chance.randint(4, 14), len(spans))
    first = chance.randint(0, len(spans) - length)
    return text[spans[first][0] : spans[first + length - 1][1]]


def request_counts(lessons: Sequence[Lesson], agent_count: int) -> Integers:
    agents = [lesson.agent for lesson in lessons if lesson.is_request and lesson.shows_agent]
    return np.bincount(np.array(agents, dtype=int), minlength=agent_count)


def sample_by_agent(lessons: Sequence[Lesson], limit: int) -> list[Lesson]:
    """At most `limit` for each agent, the same ones each time. Files come first, then feedback."""
    shuffled = random.Random(0).sample(lessons, len(lessons))
    taken: Counter[int] = Counter()
    sample = []
    for lesson in sorted(
        shuffled, key=lambda at: (at.kind in ("log", "excerpt"), not at.from_feedback)
    ):
        taken[lesson.agent] += 1
        if taken[lesson.agent] <= limit:
            sample.append(lesson)
    return sorted(sample, key=lambda lesson: lesson.agent)
