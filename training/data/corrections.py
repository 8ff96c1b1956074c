"""Rows that came from feedback outrank older logs, and the latest of them wins."""

from collections.abc import Sequence
from dataclasses import replace
from operator import attrgetter

from router_model.agents.capabilities import OUT_OF_SCOPE
from router_model.schema.identity import correction_key, find_correction
from training.data.rows import Row


def without_superseded(rows: Sequence[Row]) -> list[Row]:
    """Return every row but those whose request has since been given another label."""
    latest = _latest_labels(rows)
    keys = (find_correction(row.turns, latest, row.current_agent) for row in rows)
    return [row for row, key in zip(rows, keys, strict=True) if not key or latest[key] == row.agent]


def default_as_out_of_scope(rows: Sequence[Row], default_agent: str | None) -> list[Row]:
    """Feedback for a default agent that the logs never name means that no other agent fits."""
    if any(row.agent == default_agent and not row.feedback_at for row in rows):
        return list(rows)
    return [replace(row, agent=OUT_OF_SCOPE) if row.agent == default_agent else row for row in rows]


def corrections_of(rows: Sequence[Row], names: Sequence[str]) -> dict[str, int | None]:
    """List the bundle's corrections. Fine-tuning would take one row against many as label noise."""
    index = {name: index for index, name in enumerate(names)}
    return {key: index.get(agent) for key, agent in sorted(_latest_labels(rows).items())}


def _latest_labels(rows: Sequence[Row]) -> dict[str, str]:
    given = sorted((row for row in rows if row.feedback_at), key=attrgetter("feedback_at"))
    return {correction_key(row.turns, row.current_agent): row.agent for row in given}
