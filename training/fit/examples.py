"""Rows and capability files as training examples."""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from router_model.agents.capabilities import Capability
from router_model.agents.examples import Example, Examples, Kind, example_of, file_examples
from training.data.rows import Row

NO_AGENT = -2  # these two index the last columns of the training head
FOLLOW_UP = -1
UNLABELLED = -3


def examples_of(
    rows: Sequence[Row], capabilities: Sequence[Capability], names: Sequence[str], kind: Kind
) -> list[Example]:
    """The result is sorted and distinct, so neither row order nor repeats affect training."""
    index = {name: index for index, name in enumerate(names)}
    examples = {
        replace(
            example_of(row.text, index.get(row.agent, NO_AGENT), kind),
            may_follow=len(row.turns) > 1 if stays is None else stays,
            from_feedback=row.feedback_at is not None,
        )
        for row, stays in zip(rows, stays_with_agent(rows), strict=True)
    }
    requests = Counter(example.agent for example in examples)
    files = {capability.name: capability for capability in capabilities}
    for agent, name in enumerate(names):
        examples.update(file_examples(files.get(name, Capability(name)), agent, requests[agent]))
    distinct = {(one.text, one.agent, one.kind, one.may_follow): one for one in sorted(examples)}
    return list(distinct.values())


def stays_with_agent(rows: Sequence[Row]) -> list[bool | None]:
    """Tell of each row whether its agent also had the turn before. None: the logs do not say."""
    labels = {(row.session_id, row.text): row.agent for row in rows if row.session_id}

    def stays(row: Row) -> bool | None:
        asked = [turn.text for turn in row.turns[:-1] if turn.by_user]
        before = row.current_agent or (labels.get((row.session_id, asked[-1])) if asked else None)
        return None if before is None else before == row.agent

    return list(map(stays, rows))


def sample_by_agent(examples: Examples, limit: int) -> list[Example]:
    """Take at most `limit` for each agent, the same each time: files first, then feedback."""
    shuffled = random.Random(0).sample(examples, len(examples))
    taken: Counter[int] = Counter()
    sample = []
    shuffled.sort(key=lambda one: (one.kind in ("log", "excerpt"), not one.from_feedback))
    for example in shuffled:
        taken[example.agent] += 1
        if taken[example.agent] <= limit:
            sample.append(example)
    return sorted(sample, key=lambda example: example.agent)
