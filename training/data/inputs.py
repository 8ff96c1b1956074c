"""A user's files, read and checked, and the agents that they name."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from router_model import InputError, RuleSet, load_rules
from router_model.agents.capabilities import OUT_OF_SCOPE, Capability, load_capabilities
from router_model.bundle.contents import Agent
from router_model.schema.request import Turn
from training.data.checks import MAX_AGENTS, find_problems
from training.data.readers.records import Warn
from training.data.rows import Log, Row, read_log


@dataclass(frozen=True)
class TrainingData:
    """The inputs of a training run. `validation` rows are calibrated on, and never trained on."""

    rows: list[Row] = field(default_factory=list)
    capabilities: list[Capability] = field(default_factory=list)
    rules: RuleSet = field(default_factory=RuleSet)
    validation: list[Row] = field(default_factory=list)

    @property
    def example_rows(self) -> list[Row]:
        files = self.capabilities
        return [Row((Turn(text),), file.name) for file in files for text in file.examples]


def read_training_data(
    logs: Sequence[Path],
    agents: Path | None,
    rules: Path | None,
    warn: Warn,
    fields: Sequence[str] = (),
) -> tuple[TrainingData, Log]:
    if not logs and not agents:
        raise InputError(
            "Give labelled requests with --logs, capability files with --agents, or both."
        )
    rule_set = load_rules(rules) if rules else RuleSet()
    capabilities = load_capabilities(agents, warn) if agents else []
    log = read_log(logs, warn, fields)
    for problem in find_problems(log, capabilities, rule_set):
        warn(problem)
    return TrainingData(log.rows, capabilities, rule_set), log


def read_labelled(paths: Sequence[Path], warn: Warn, fields: Sequence[str] = ()) -> list[Row]:
    """Return rows to measure or calibrate on, of which there must be some."""
    log = read_log(paths, warn, fields)
    if not log.rows:
        raise InputError(
            f'{", ".join(map(str, paths))}: no row has both a request and an "agent". '
            "Label some rows, or name another file."
        )
    if log.skipped:
        first = log.skipped[0]
        warn(f"{first.place}: skipped, with {first.reason} ({len(log.skipped):,} skipped in all).")
    return log.rows


def agents_of(data: TrainingData) -> tuple[Agent, ...]:
    counts = Counter(row.agent for row in data.rows if row.agent != OUT_OF_SCOPE)
    files = {capability.name: capability for capability in data.capabilities}
    names = set(counts) | set(files)
    default = data.rules.default_agent
    if default in files and default not in counts and not files[default].examples:
        # "Takes everything else" describes no request. Such an agent gets what is refused.
        names.remove(default)
    if len(names) < 2:
        found = f'only "{min(names)}"' if names else "none"
        raise InputError(
            f"A router needs at least two agents, and the logs and capability files name {found}. "
            'Add rows with another "agent", or a capability file with --agents.'
        )
    if len(names) > MAX_AGENTS:
        raise InputError(f"There are {len(names):,} agents, and the limit is {MAX_AGENTS:,}.")
    described = (files.get(name, Capability(name)) for name in sorted(names))
    return tuple(Agent(c.name, c.description, counts[c.name], c.threshold) for c in described)
