"""What there is to ask: the rows that need a label, and the agents that need examples."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from router_model import InputError, load_rules
from router_model.agents.capabilities import Capability, load_capabilities
from router_model.agents.labels import Labels
from router_model.config.files import read_lines
from router_model.errors import Warn
from training.data.corrections import without_outranked
from training.data.output import write_lines
from training.data.renaming import renamed
from training.data.rows import PLAIN, Layout, Row, stream_rows
from training.data.splits import unseen


@dataclass(frozen=True)
class Work:
    agents: list[Capability]  # those that the model may choose
    rows: list[Row]  # with no label, or with that of an agent that was split
    labelled: int  # rows that need none, and are not sent
    without_examples: list[Capability]


def read_work(
    logs: Sequence[Path],
    agents: Path,
    rules: Path | None,
    out: Path | None,
    warn: Warn,
    layout: Layout = PLAIN,
) -> Work:
    """The rows that `out` already holds stay as they are, since a person may have mended them."""
    files = load_capabilities(agents, warn)
    labels = Labels(files)
    rows, kept = list(stream_rows(logs, warn, layout)), []
    if out and _has_rows(out):
        if out.suffix.lower() != ".jsonl":
            raise InputError(f"{out}: exists, and is no .jsonl file to add rows to. Name another.")
        kept = list(stream_rows([out], warn, replace(PLAIN, context_fields=layout.context_fields)))
    today, done = renamed(rows, labels), renamed(kept, labels).rows
    labelled = [row for row in (*today.rows, *done) if row.agent]
    waiting = unseen(today.waiting, done)
    wanted = waiting + unseen([row for row in today.rows if not row.agent], labelled + waiting)
    wanted = [replace(row, by_model=True, feedback_at=None) for row in wanted]
    logged = {row.agent for row in labelled}
    # Offered beside out_of_scope, an agent that takes what is left would split that class.
    fallbacks = load_rules(rules).renamed(labels).fallback_agents if rules else set()
    offered = [one for one in files if one.examples or one.name not in fallbacks - logged]
    if not offered:
        raise InputError(f"{agents}: describes only agents that take what is left. Add the others.")
    return Work(
        agents=offered,
        rows=(wanted := without_outranked(wanted, labelled)),  # also in its masked form
        labelled=len(rows) - len(wanted),
        without_examples=[one for one in offered if not (one.examples or one.name in logged)],
    )


def add_rows(out: Path, rows: Sequence[Row]) -> None:
    kept = [line.rstrip("\r\n") for line in read_lines(out)] if _has_rows(out) else []
    write_lines(out, (f"{line}\n" for line in (*kept, *(row.to_json() for row in rows))))


def _has_rows(out: Path) -> bool:
    return out.is_file() and out.stat().st_size > 0
