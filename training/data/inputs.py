"""A user's files, read and checked, and the agents that they name."""

import heapq
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any

from router_model import InputError, RuleSet, load_rules
from router_model.agents.capabilities import OUT_OF_SCOPE, Capability, load_capabilities
from router_model.agents.labels import Labels
from router_model.bundle.contents import Agent
from router_model.errors import Warn
from router_model.schema.identity import request_key
from router_model.schema.request import Turn
from training.data.checks import FEW_ROWS, MAX_AGENTS, distinct_requests, field_names, find_problems
from training.data.labels import (
    Renamed,
    default_as_out_of_scope,
    renamed,
    without_outranked,
    without_superseded,
)
from training.data.readers.records import ReadOptions
from training.data.rows import PLAIN, Log, Row, Skipped, read_log, stream_rows
from training.data.summary import summary_of
from training.progress import rows_phrase

MAX_UNLABELLED = 10_000  # requests


@dataclass(frozen=True)
class TrainingData:
    """The inputs of a training run. `validation` rows are calibrated on, and never trained on."""

    rows: list[Row] = field(default_factory=list)
    capabilities: list[Capability] = field(default_factory=list)
    rules: RuleSet = field(default_factory=RuleSet)
    validation: list[Row] = field(default_factory=list)
    unlabelled: list[Row] = field(default_factory=list)  # for a teacher to label
    context_fields: tuple[str, ...] = ()  # those whose values each row has in `context_values`

    @property
    def labels(self) -> Labels:
        return Labels(self.capabilities)

    @property
    def default_agent(self) -> str | None:
        return self.rules.default_agent and self.labels.current(self.rules.default_agent)

    @property
    def example_rows(self) -> list[Row]:
        files = self.capabilities
        return [Row((Turn(text),), file.name) for file in files for text in file.examples]


def read_training_data(
    logs: Sequence[Path],
    agents: Path | None,
    rules: Path | None,
    warn: Warn,
    options: ReadOptions = PLAIN,
) -> tuple[TrainingData, dict[str, Any]]:
    if not logs and not agents:
        raise InputError(
            "Give labelled requests with --logs, capability files with --agents, or both."
        )
    rule_set = load_rules(rules) if rules else RuleSet()
    capabilities = load_capabilities(agents, warn) if agents else []
    for warning in rule_set.warnings:
        warn(warning)
    log, labels = read_log(logs, warn, options), Labels(capabilities)
    today = renamed(log.rows, labels)
    named = {*(file.name for file in capabilities), *rule_set.renamed(labels).fallback_agents}
    log = _without_invented_agents(replace(log, rows=today.rows), named)
    _check_context(log.rows, options.context_fields)
    distinct = distinct_requests(log.rows)
    for problem in (
        *_waiting(today, labels),
        *find_problems(log, capabilities, rule_set, distinct),
    ):
        warn(problem)
    data = TrainingData(log.rows, capabilities, rule_set, context_fields=options.context_fields)
    return data, summary_of(log, today, distinct, capabilities)


def _without_invented_agents(log: Log, named: set[str]) -> Log:
    """A key that only routes may label requests, but it adds no agent to those that others name."""
    known = named | {row.agent for row in log.rows if not row.by_caller}
    if len(known - {OUT_OF_SCOPE}) < 2:  # callers' labels are all that there is
        known |= {name for name, n in log.counts.most_common(MAX_AGENTS - 1) if n >= FEW_ROWS}
    known.add(OUT_OF_SCOPE)
    reason = "a caller's label for an agent that no other row or file names"
    left_out = [Skipped(row.place, reason) for row in log.rows if row.agent not in known]
    rows = [row for row in log.rows if row.agent in known]
    return replace(log, rows=rows, skipped=log.skipped + left_out)


def _check_context(rows: Sequence[Row], fields: Sequence[str]) -> None:
    filled = {name for row in rows for name, _ in row.context_values}
    if missing := [name for name in fields if name not in filled]:
        found = sorted({name for row in rows[:1000] for name in field_names(row)})
        raise InputError(
            f'--context: no labelled row has a value for "{missing[0]}", in a column or in its '
            f'"context". Found {", ".join(found[:20]) or "none"}.'
        )


def _waiting(today: Renamed, labels: Labels) -> Iterator[str]:
    first = {row.agent: row.place for row in reversed(today.waiting)}
    for name, count in Counter(row.agent for row in today.waiting).items():
        yield (
            f'{first[name]}: "{name}" was split into {", ".join(labels.successors(name))}. '
            f"Left out {rows_phrase(count)} with that label. For new labels, use "
            "`reach-router import` and the console, or `reach-router label`."
        )


def for_training(
    data: TrainingData, info: Callable[[str], None], test: Sequence[Row] = ()
) -> TrainingData:
    """Return the rows whose labels stand, under today's names. Doing it twice changes nothing."""
    rows = renamed(data.rows, data.labels).rows
    validation = [row for row in renamed(data.validation, data.labels).rows if not row.by_model]
    judges = validation + renamed(test, data.labels).rows
    standing = without_outranked(without_superseded(rows), judges)
    left_out = Counter(row.by_model for row in rows) - Counter(row.by_model for row in standing)
    if left_out[False]:
        info(f"Left out {rows_phrase(left_out[False])} that later feedback has relabelled.")
    if left_out[True]:
        info(f"Left out a model's label of {rows_phrase(left_out[True])} that a person labelled.")
    standing = default_as_out_of_scope(standing, data.default_agent)
    return replace(data, rows=standing, validation=validation)


def read_usable(paths: Sequence[Path], warn: Warn, options: ReadOptions = PLAIN) -> list[Row]:
    """Return the labelled rows, of which there must be some."""
    if not paths:
        raise InputError("Give labelled requests with --logs.")
    log = read_log(paths, warn, options)
    if not log.rows:
        raise InputError(
            f'{", ".join(map(str, paths))}: no row has both a request and an "agent". '
            "Name another file, or see how to get labels with `reach-router check`."
        )
    if log.skipped:
        first = log.skipped[0]
        warn(f"{first.place}: skipped, with {first.reason} ({len(log.skipped):,} skipped in all).")
    return log.rows


def read_labelled(paths: Sequence[Path], warn: Warn, options: ReadOptions = PLAIN) -> list[Row]:
    """Return rows to measure or calibrate on: those that people labelled."""
    rows = read_usable(paths, warn, options)
    by_people = [row for row in rows if not row.by_model]
    if not by_people:
        raise InputError(
            f"{', '.join(map(str, paths))}: every row is model-labelled, and such rows cannot "
            "measure or calibrate a model. Have a person label a sample: `reach-router import` "
            "puts the rows before the console's reviewers."
        )
    if left_out := len(rows) - len(by_people):
        warn(f"Left out {rows_phrase(left_out)} that a model labelled. Only people's labels count.")
    return by_people


def read_unlabelled(
    logs: Sequence[Path],
    others: Sequence[Path],
    labelled: Sequence[Row],
    warn: Warn,
    options: ReadOptions = PLAIN,
) -> list[Row]:
    """Return the files' distinct requests that are not `labelled`: a fair sample, if too many."""
    seen = {request_key(row.turns[-1:]) for row in labelled}

    def distinct() -> Iterator[tuple[str, Row]]:
        in_logs = stream_rows(logs, lambda _: None, options)
        for row in chain(in_logs, stream_rows(others, warn, options)):
            if (key := request_key(row.turns[-1:])) not in seen:
                seen.add(key)
                yield key, row

    return [row for _, row in heapq.nsmallest(MAX_UNLABELLED, distinct())]


def agents_of(data: TrainingData) -> tuple[Agent, ...]:
    counts = Counter(row.agent for row in data.rows if row.agent != OUT_OF_SCOPE)
    files = {capability.name: capability for capability in data.capabilities}
    # "Takes everything else" describes no request. Such an agent gets what is refused.
    fallbacks = data.rules.renamed(data.labels).fallback_agents
    names = {*counts, *(name for name in files if name not in fallbacks or files[name].examples)}
    if len(names) < 2:
        found = f'only "{min(names)}"' if names else "none"
        raise InputError(
            f"A router needs at least two agents, and the logs and capability files name {found}. "
            'Add rows with another "agent", or a capability file with --agents.'
        )
    if len(names) > MAX_AGENTS:
        raise InputError(f"There are {len(names):,} agents, and the limit is {MAX_AGENTS:,}.")
    return tuple(_agent(files.get(name, Capability(name)), counts[name]) for name in sorted(names))


def other_agents_of(data: TrainingData, agents: Sequence[Agent]) -> tuple[Agent, ...]:
    """Return those with a file but no class, whose old names a bundle must know as well."""
    names = {agent.name for agent in agents}
    return tuple(_agent(file, 0) for file in data.capabilities if file.name not in names)


def _agent(file: Capability, rows: int) -> Agent:
    changes = file.aliases, file.replaces, file.enabled
    return Agent(file.name, file.description, rows, file.threshold, *changes)
