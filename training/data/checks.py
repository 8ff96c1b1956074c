"""What is suspicious in a log, though it can be read."""

import difflib
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from router_model.agents.capabilities import OUT_OF_SCOPE, Capability
from router_model.agents.labels import Labels
from router_model.errors import InputError
from router_model.rules.policy import RuleSet
from router_model.text.normalisation import normalise
from training.data.corrections import without_superseded
from training.data.rows import Log, Row
from training.data.survey import rows_phrase

__all__ = ["FEW_ROWS", "MAX_AGENTS", "find_problems", "rows_phrase"]

MAX_AGENTS = 2000
FEW_ROWS = 5
_SHOWN = 10  # warnings of one kind


def find_problems(log: Log, capabilities: Sequence[Capability], rules: RuleSet) -> list[str]:
    counts = log.counts
    if len(counts) > MAX_AGENTS:
        raise InputError(
            f"The logs name {len(counts):,} agents, and the limit is {MAX_AGENTS:,}. "
            'Check that the "agent" column holds the label.'
        )
    first = {row.agent: row.place for row in reversed(log.rows)}
    described = {capability.name for capability in capabilities}
    labels = Labels(capabilities)
    fallbacks = rules.renamed(labels).fallback_agents
    old_names = {old: one.name for one in capabilities for old in one.aliases}
    kinds = (
        _skipped(log),
        _conflicts(log.rows),
        _lookalikes(counts, described, first, old_names),
        _tiny_agents(counts, first),
        _without_logs(described - fallbacks, counts),
        _unknown_agents(rules, described | set(counts) | fallbacks, labels),
    )
    problems: list[str] = []
    for found in map(list, kinds):
        problems += found[:_SHOWN]
        if len(found) > _SHOWN:
            problems.append(f"... and {len(found) - _SHOWN:,} more of that kind.")
    return problems


def _skipped(log: Log) -> Iterator[str]:
    for reason, count in Counter(skip.reason for skip in log.skipped).items():
        place = next(skip.place for skip in log.skipped if skip.reason == reason)
        yield f"Skipped {rows_phrase(count)} with {reason}, the first at {place}."


def _conflicts(rows: Sequence[Row]) -> Iterator[str]:
    seen: dict[str, dict[str, Row]] = {}
    for row in without_superseded(rows):
        # "Yes" rightly has different labels in different conversations.
        labels = seen.setdefault(row.key, {})
        if len(labels) == 1 and row.agent not in labels:
            (other,) = labels.values()
            yield (
                f'{row.place}: "{" ".join(row.text.split())[:60]}" is labelled "{row.agent}" '
                f'here and "{other.agent}" at {other.place}. Keep one label.'
            )
        labels.setdefault(row.agent, row)


def _lookalikes(
    counts: Counter[str], described: set[str], first: dict[str, str], old_names: dict[str, str]
) -> Iterator[str]:
    """A name that has a capability file is meant, however like another it is."""
    meant = {name: name for name in described} | old_names
    names = sorted({*meant, *counts}, key=lambda name: (name not in meant, -counts[name], name))
    folded = [re.sub(r"[\s_.-]", "", normalise(name)) for name in names]
    for index, name in enumerate(names[len(meant) :], len(meant)):
        for other, spelling in zip(names[:index], folded, strict=False):
            rows = counts[meant.get(other, other)]
            # Two well-used names that are merely alike, as light_on and light_off, are meant.
            is_stray = counts[name] * 3 <= rows or (other in meant and not rows)
            if spelling == folded[index] or (is_stray and _one_edit_apart(spelling, folded[index])):
                yield (
                    f'{first[name]}: "{name}" has {rows_phrase(counts[name])}. '
                    f'Did you mean "{other}"?'
                )
                break


def _one_edit_apart(first: str, second: str) -> bool:
    if abs(len(first) - len(second)) > 2 or re.sub(r"\d", "", first) == re.sub(r"\d", "", second):
        return False
    matcher = difflib.SequenceMatcher(a=first, b=second)
    if matcher.quick_ratio() < 0.8:
        return False
    same = sum(block.size for block in matcher.get_matching_blocks())
    return len(first) + len(second) - 2 * same <= 2 and matcher.ratio() >= 0.8


def _tiny_agents(counts: Counter[str], first: dict[str, str]) -> Iterator[str]:
    for name, count in sorted(counts.items()):
        if count < FEW_ROWS and name != OUT_OF_SCOPE:
            yield (
                f'{first[name]}: "{name}" has only {rows_phrase(count)}. It is kept, '
                "but needs about ten to be routed well."
            )


def _without_logs(described: set[str], counts: Counter[str]) -> Iterator[str]:
    for name in sorted(described - set(counts)) if counts else ():
        yield f'"{name}" has a capability file but no logs, so it is learned from that file alone.'


def _unknown_agents(rules: RuleSet, known: set[str], labels: Labels) -> Iterator[str]:
    for rule in rules.rules:
        start = f'Rule "{rule.name}" sends requests to "{rule.agent}", which'
        if successors := labels.successors(rule.agent):
            yield f"{start} was split, so it never decides. Name one of {', '.join(successors)}."
        elif labels.is_retired(rule.agent):
            yield f"{start} is disabled, so it does not decide."
        elif labels.current(rule.agent) not in known:
            yield f"{start} has no logs and no capability file. Check the spelling."
