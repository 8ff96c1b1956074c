"""A user's files, read and checked. Works in a plain install."""

from collections.abc import Sequence
from pathlib import Path

from router_model import InputError, RuleSet, load_rules
from router_model.capabilities import load_capabilities
from training.logs.checks import find_problems
from training.logs.records import Warn
from training.logs.rows import Log, Row, read_log
from training.options import Material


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
