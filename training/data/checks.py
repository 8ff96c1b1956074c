"""What is suspicious in a log, though it can be read."""

import difflib
import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from router_model.agents.capabilities import OUT_OF_SCOPE, Capability
from router_model.agents.labels import Labels
from router_model.errors import InputError
from router_model.rules.policy import RuleSet
from router_model.text.normalisation import normalise
from training.data.duplicates import identities
from training.data.labels import without_superseded
from training.data.readers import columns
from training.data.rows import Log, Row
from training.progress import rows_phrase

MAX_AGENTS = 2000
FEW_ROWS = 5
_SHOWN = 10  # warnings of one kind
_FEW_REQUESTS = 20
_LEFTOVER = re.compile(
    r"(?:others?|misc(?:ellaneous)?|unknown|none|oos|fallback|uncategori[sz]ed|unclassified"
    r"|irrelevant|off.?topic|no.?intent|其[他它]|未知|未分类|无关?|杂项)(?:.?(?:intent|意图|问题|类))?"
)
# These say who gave a row or its label, and never which agent is right.
_NO_CONTEXT = {"id", "given_by", *columns.KNOWN} - {"category", "class", "类别", "分类"}


def distinct_requests(rows: Sequence[Row]) -> Counter[str]:
    """Count each agent's requests, with duplicates and the rows of one template as one."""
    pairs = zip(rows, identities(rows), strict=True)
    return Counter(agent for agent, _ in {(row.agent, one.cluster) for row, one in pairs})


def find_problems(
    log: Log, capabilities: Sequence[Capability], rules: RuleSet, distinct: Counter[str]
) -> list[str]:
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
        _leftovers(set(counts) - described - fallbacks, first),
        _small_agents(counts, distinct, first),
        _unfit_fields(log.rows),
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
    by_request = defaultdict(list)
    for row in without_superseded(rows):
        by_request[row.key].append(row)  # "yes" rightly has many labels, in many conversations
    conflicts = [same for same in by_request.values() if len({row.agent for row in same}) > 1]
    if name := _explaining_field(rows, conflicts):
        explained = [same for same in conflicts if _tells_apart(name, same)]
        yield (
            f'{_conflict(explained[0])} "{name}" tells the labels apart ({len(explained):,} such '
            f"in all). If it is known before routing, train with --context {shlex.quote(name)}."
        )
    for same in conflicts:
        if not (name and _tells_apart(name, same)):
            yield f"{_conflict(same)} Keep one label."


def _conflict(same: Sequence[Row]) -> str:
    row = next(row for row in same if row.agent != same[0].agent)
    return (
        f'{row.place}: "{" ".join(row.text.split())[:60]}" is labelled "{row.agent}" '
        f'here and "{same[0].agent}" at {same[0].place}.'
    )


def _explaining_field(rows: Sequence[Row], conflicts: Sequence[Sequence[Row]]) -> str | None:
    """Return the field that tells most conflicts apart, and more than it would by chance."""
    conflicts, rows = conflicts[:200], rows[:: len(rows) // 2000 + 1]
    names = {name for same in conflicts for row in same for name in field_names(row)}
    ranked = []
    # Callers choose the names, so their number and length are bounded.
    for name in [name for name in sorted(names - _NO_CONTEXT) if len(name) <= 100][:200]:
        labelled = [(_value(name, row), row.agent) for row in rows]
        counts = Counter(value for value, _ in labelled)
        by_chance = 1 - sum((count / len(rows)) ** 2 for count in counts.values())
        share = sum(_tells_apart(name, same) for same in conflicts) / len(conflicts)
        if share >= (1 + by_chance) / 2 and not _is_nearly_unique(labelled):
            ranked.append((_gives_label_away(labelled), -share, len(counts), name))
    return min(ranked)[-1] if ranked else None


def field_names(row: Row) -> Iterator[str]:
    """Yield what `--context` could name in this row, down to two levels."""
    for name, value in (row.columns | (row.context or {})).items():
        yield from (f"{name}.{key}" for key in value) if isinstance(value, dict) else [name]


def _value(name: str, row: Row) -> str:
    return "".join(value for _, value in row.with_context([name]).context_values)


def _tells_apart(name: str, same: Sequence[Row]) -> bool:
    pairs = {(_value(name, row), row.agent) for row in same}
    return len(pairs) == len(dict(pairs))


def _is_nearly_unique(labelled: Sequence[tuple[str, str]]) -> bool:
    return len(dict(labelled)) > max(len(labelled) / 2, FEW_ROWS)


def _gives_label_away(labelled: Sequence[tuple[str, str]]) -> bool:
    """Tell whether each value's commonest label is right for nearly every row."""
    commonest = {value: count for (value, _), count in Counter(labelled).most_common()[::-1]}
    without_it = max(Counter(agent for _, agent in labelled).values())
    return len(labelled) - sum(commonest.values()) < 0.1 * (len(labelled) - without_it)


def _unfit_fields(rows: Sequence[Row]) -> Iterator[str]:
    by_field = defaultdict(list)
    for row in rows:
        for name, value in row.context_values:
            by_field[name].append((value, row.agent))
    for name, labelled in by_field.items():
        if _is_nearly_unique(labelled):
            yield (
                f'"{name}" is nearly unique, with {len(dict(labelled)):,} values in '
                f"{rows_phrase(len(labelled))}. Little can be learned from it: drop its --context."
            )
        elif _gives_label_away(labelled):
            yield (
                f'"{name}" gives the label away. If it is filled in after routing, drop its '
                "--context, or the figures will be too good. If not, a pinned rule may be enough."
            )


def _leftovers(names: set[str], first: dict[str, str]) -> Iterator[str]:
    for name in sorted(name for name in names if _LEFTOVER.fullmatch(normalise(name))):
        yield (
            f'{first[name]}: "{name}" is learned as an agent. If it marks requests that no agent '
            f'should take, label them "{OUT_OF_SCOPE}".'
        )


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


def _small_agents(
    counts: Counter[str], distinct: Counter[str], first: dict[str, str]
) -> Iterator[str]:
    for name, count in sorted(counts.items()):
        if count < FEW_ROWS and name != OUT_OF_SCOPE:
            yield (
                f'{first[name]}: "{name}" has only {rows_phrase(count)}. It is kept, '
                "but needs about ten to be routed well."
            )
        elif count >= FEW_ROWS and distinct[name] < min(count / 2, _FEW_REQUESTS):
            requests = f"{distinct[name]} different request{'s' * (distinct[name] > 1)}"
            yield (
                f'{first[name]}: "{name}" has {count:,} rows, but only {requests}. The rest repeat '
                "them, or fill the same templates. Add requests in other words."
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
