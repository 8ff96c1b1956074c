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


def examples_of(
    rows: Sequence[Row], capabilities: Sequence[Capability], names: Sequence[str], kind: Kind
) -> list[Example]:
    """The result is sorted and distinct, so neither row order nor repeats affect training."""
    index = {name: index for index, name in enumerate(names)}
    labels = {(row.session_id, row.text): row.agent for row in rows}
    examples = {
        replace(
            example_of(row.text, index.get(row.agent, NO_AGENT), kind),
            may_follow=_stays(row, labels),
            from_feedback=row.feedback_at is not None,
        )
        for row in rows
    }
    requests = Counter(example.agent for example in examples)
    files = {capability.name: capability for capability in capabilities}
    for agent, name in enumerate(names):
        examples.update(file_examples(files.get(name, Capability(name)), agent, requests[agent]))
    distinct = {(one.text, one.agent, one.kind, one.may_follow): one for one in sorted(examples)}
    return list(distinct.values())


def _stays(row: Row, labels: dict[tuple[str, str], str]) -> bool:
    """Tell whether the row has turns before it, and is not known to change the agent."""
    asked = [turn.text for turn in row.turns[:-1] if turn.by_user]
    if not (asked and row.session_id):
        return len(row.turns) > 1
    return labels.get((row.session_id, asked[-1]), row.agent) == row.agent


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
