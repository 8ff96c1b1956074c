"""Old labels, read as the agents of today. The logs themselves are never rewritten."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from router_model.agents.labels import Labels
from training.data.corrections import standing_labels
from training.data.rows import Row


@dataclass(frozen=True)
class Renamed:
    rows: list[Row] = field(default_factory=list)  # each names an agent of today
    aliases: Counter[str] = field(default_factory=Counter)  # rows, by the label that they had
    waiting: list[Row] = field(default_factory=list)  # of a split agent, with no new label yet
    relabelled: list[Row] = field(default_factory=list)  # of a split agent, with one in `rows`


def renamed(rows: Sequence[Row], labels: Labels) -> Renamed:
    aliases = Counter(row.agent for row in rows if labels.current(row.agent) != row.agent)
    rows = [_through_aliases(row, labels) for row in rows]
    if not any(labels.successors(row.agent) for row in rows):
        return Renamed(rows, aliases)
    kept, stale = [], []
    for row, standing in zip(rows, standing_labels(rows), strict=True):
        if labels.successors(standing) and not row.by_model:
            # A row that a correction once overruled must not come back when that is left out.
            stale.append((replace(row, agent=standing), False))
        elif labels.successors(row.agent):
            stale.append((row, not labels.successors(standing)))
        else:
            kept.append(row)
    labelled = {row.key for row in kept}
    found = Renamed(kept, aliases)
    for row, corrected in stale:
        (found.relabelled if corrected or row.key in labelled else found.waiting).append(row)
    return found


def _through_aliases(row: Row, labels: Labels) -> Row:
    agent = labels.current(row.agent)
    current = row.current_agent and labels.current(row.current_agent)
    incumbent = row.incumbent and labels.current(row.incumbent)
    if (agent, current, incumbent) == (row.agent, row.current_agent, row.incumbent):
        return row
    return replace(row, agent=agent, current_agent=current, incumbent=incumbent)
