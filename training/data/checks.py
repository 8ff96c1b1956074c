"""What is suspicious in a log, though it can be read."""

import difflib
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from router_model.agents.capabilities import OUT_OF_SCOPE, Capability
from router_model.errors import InputError
from router_model.rules.policy import RuleSet
from router_model.text.normalisation import normalise
from training.data.corrections import without_superseded
from training.data.rows import Log, Row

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
    kinds = (
        _skipped(log),
        _conflicts(log.rows),
        _lookalikes(counts, described, first),
        _tiny_agents(counts, first),
        _without_logs(described - {rules.default_agent}, counts),
        _unknown_agents(rules, described | set(counts)),
    )
    problems: list[str] = []
    for found in map(list, kinds):
        problems += found[:_SHOWN]
        if len(found) > _SHOWN:
            problems.append(f"... and {len(found) - _SHOWN:,} more of that kind.")
    return problems


def rows_phrase(count: int) -> str:
    return "one row" if count == 1 else f"{count:,} rows"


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


def _lookalikes(counts: Counter[str], described: set[str], first: dict[str, str]) -> Iterator[str]:
    names = sorted(described | set(counts), key=lambda name: (-counts[name], name))
    folded = [re.sub(r"[\s_.-]", "", normalise(name)) for name in names]
    for index, name in enumerate(names):
        for common, spelling in zip(names[:index], folded, strict=False):
            if spelling == folded[index] or (
                # Two well-used names that are merely alike, as light_on and light_off, are meant.
                counts[name] * 3 <= counts[common] and _one_edit_apart(spelling, folded[index])
            ):
                place = f"{first[name]}: " if name in first else ""
                yield f'{place}"{name}" has {rows_phrase(counts[name])}. Did you mean "{common}"?'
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


def _unknown_agents(rules: RuleSet, known: set[str]) -> Iterator[str]:
    for rule in rules.rules:
        if rule.agent not in known and rule.agent != rules.default_agent:
            yield (
                f'Rule "{rule.name}" sends requests to "{rule.agent}", which has no logs and '
                "no capability file. Check the spelling."
            )
