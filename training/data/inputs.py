"""A user's files, read and checked."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from router_model import InputError, RuleSet, load_rules
from router_model.agents.capabilities import Capability, load_capabilities
from router_model.schema.request import Turn
from training.data.checks import find_problems
from training.data.readers.records import Warn
from training.data.rows import Log, Row, read_log


@dataclass(frozen=True)
class Material:
    """What is learned from. `validation` rows are calibrated on, and never trained on."""

    rows: list[Row] = field(default_factory=list)
    capabilities: list[Capability] = field(default_factory=list)
    rules: RuleSet = field(default_factory=RuleSet)
    validation: list[Row] = field(default_factory=list)

    @property
    def example_rows(self) -> list[Row]:
        return [Row((Turn(text),), at.name) for at in self.capabilities for text in at.examples]


def read_material(
    logs: Sequence[Path],
    agents: Path | None,
    rules: Path | None,
    warn: Warn,
    fields: Sequence[str] = (),
) -> tuple[Material, Log]:
    if not logs and not agents:
        raise InputError(
            "Give labelled requests with --logs, capability files with --agents, or both."
        )
    rule_set = load_rules(rules) if rules else RuleSet()
    capabilities = load_capabilities(agents, warn) if agents else []
    log = read_log(logs, warn, fields)
    for problem in find_problems(log, capabilities, rule_set):
        warn(problem)
    return Material(log.rows, capabilities, rule_set), log


def read_labelled(paths: Sequence[Path], warn: Warn, fields: Sequence[str] = ()) -> list[Row]:
    """Rows to measure or calibrate on, of which there must be some."""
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
