"""What there is to ask: the rows that need a label, and the agents that need examples."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from router_model import InputError, load_rules
from router_model.agents.capabilities import Capability, load_capabilities
from router_model.agents.labels import Labels
from training.data.corrections import without_outranked
from training.data.readers.records import Warn
from training.data.renaming import renamed
from training.data.rows import PLAIN, Layout, Row, stream_rows


@dataclass(frozen=True)
class Work:
    agents: list[Capability]  # those that the model may choose
    rows: list[Row]  # with no label, or with that of an agent that was split
    labelled: int  # rows that need none, and are not sent
    without_examples: list[Capability]


def read_work(
    logs: Sequence[Path], agents: Path, rules: Path | None, warn: Warn, layout: Layout = PLAIN
) -> Work:
    files = load_capabilities(agents, warn)
    labels = Labels(files)
    rows = list(stream_rows(logs, warn, layout))
    today = renamed(rows, labels)
    labelled = [row for row in today.rows if row.agent]
    logged = {row.agent for row in labelled}
    # Offered beside out_of_scope, an agent that takes what is left would split that class.
    fallbacks = load_rules(rules).renamed(labels).fallback_agents if rules else set()
    offered = [one for one in files if one.examples or one.name not in fallbacks - logged]
    if not offered:
        raise InputError(f"{agents}: describes only agents that take what is left. Add the others.")
    return Work(
        agents=offered,
        rows=(wanted := _without_labels(today.waiting, today.rows, labelled)),
        labelled=len(rows) - len(wanted),
        without_examples=[one for one in offered if not (one.examples or one.name in logged)],
    )


def _without_labels(waiting: list[Row], rows: list[Row], labelled: list[Row]) -> list[Row]:
    """A request that is labelled in any row, also in its masked form, needs no label."""
    keys = {row.key for row in (*labelled, *waiting)}
    unlabelled = [row for row in rows if not row.agent and row.key not in keys]
    as_models = [replace(row, by_model=True, feedback_at=None) for row in waiting + unlabelled]
    return without_outranked(as_models, labelled)
