"""Which label stands: the latest correction, then any other by a person, then a model's.

Old labels are read as the agents of today. The logs themselves are never rewritten.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from operator import attrgetter

from router_model.agents.capabilities import OUT_OF_SCOPE
from router_model.agents.labels import Labels
from router_model.routing.corrections import Correction, agreed
from router_model.schema.identity import correction_key, find_correction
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
    for row, standing in zip(rows, _standing_labels(rows), strict=True):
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


def _standing_labels(rows: Sequence[Row]) -> list[str]:
    """Return for each row the latest correction of its request, or else its own label."""
    latest = _latest_labels(rows)
    keys = (_find(row, latest) for row in rows)
    return [latest[key] if key else row.agent for row, key in zip(rows, keys, strict=True)]


def without_superseded(rows: Sequence[Row]) -> list[Row]:
    """Return every row but those whose request has a label that outranks theirs."""
    pairs = zip(rows, _standing_labels(rows), strict=True)
    return without_outranked([row for row, label in pairs if label == row.agent], rows)


def without_outranked(rows: Sequence[Row], others: Sequence[Row]) -> list[Row]:
    """Leave out each model-labelled row whose request a person has labelled in `others`.

    Even one that agrees must go: its request would be trained on, and so could not be scored.
    """
    if not any(row.by_model for row in rows):
        return list(rows)
    keys = {_key(row) for row in others if not row.by_model}
    return [row for row in rows if not (row.by_model and _find(row, keys))]


def default_as_out_of_scope(rows: Sequence[Row], default_agent: str | None) -> list[Row]:
    """Feedback or a model's label for a default agent that the logs never name: no other fits."""
    logged = (row for row in rows if not (row.feedback_at or row.by_model or row.by_caller))
    if any(row.agent == default_agent for row in logged):
        return list(rows)
    return [replace(row, agent=OUT_OF_SCOPE) if row.agent == default_agent else row for row in rows]


def corrections_of(rows: Sequence[Row], names: Sequence[str]) -> dict[str, int | None]:
    """List the bundle's corrections. Fine-tuning would take one row against many as label noise."""
    index = {name: index for index, name in enumerate(names)}
    return {key: index.get(agent) for key, agent in sorted(_latest_labels(rows).items())}


def _latest_labels(rows: Sequence[Row]) -> dict[str, str]:
    corrections = (row for row in rows if row.feedback_at and not row.by_model)
    given = sorted(corrections, key=attrgetter("feedback_at"))
    agents = agreed(Correction(_key(row), row.context, row.agent) for row in given)
    return {key: agent for key, agent in agents.items() if agent}


def _key(row: Row) -> str:
    return correction_key(row.turns, row.current_agent, row.context_values)


def _find(row: Row, keys: Collection[str]) -> str | None:
    return find_correction(row.turns, keys, row.current_agent, row.context_values)
