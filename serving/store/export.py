"""The labelled requests, as a log to train on."""

import csv
import io
import json
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Any

from router_model.agents.labels import Labels
from router_model.schema.message import Message, text_of
from router_model.text.spreadsheet import as_text
from serving.store.database import Store
from serving.store.labels import Draw, count_by_agent
from serving.store.sample import overdrawn
from serving.store.stored_request import StoredRequest

_CSV_COLUMNS = (
    *("text", "agent", "session_id", "messages", "context", "feedback_at", "current_agent"),
    *("labelled_by", "sample", "user_id", "incumbent", "given_by"),
)
# A request has one row in each context, or one for each time that it was drawn: a sample must keep
# the weight of frequent requests. Every row carries the label that stands. One with no context
# gives way to a better source's label in any.
_OF_REQUEST = (*StoredRequest._fields, "decision_id", "sampled")
_ROWS = f"""
SELECT {", ".join(f"request.{name}" for name in _OF_REQUEST)},
  label.agent, label.at, label.by_model, label.by_caller, label.clash, label.given_by
FROM labels AS label
LEFT JOIN labels AS draw ON draw.content = label.content AND draw.sampled = 1
  AND coalesce(draw.context, '') = coalesce(label.context, '')
  AND draw.id = (SELECT max(id) FROM labels WHERE sampled = 1 AND decision_id = draw.decision_id)
JOIN labels AS request ON request.id = coalesce(draw.id, label.id)
WHERE label.stands = 1 AND label.at >= ? AND (label.context IS NOT NULL OR NOT EXISTS (
  SELECT 1 FROM labels WHERE content = label.content AND stands = 1
    AND (by_model, by_caller) < (label.by_model, label.by_caller)
)) ORDER BY label.id, request.id
"""


def labelled_rows(
    store: Store, names: Labels, since: datetime | None = None
) -> Iterator[dict[str, Any]]:
    """Oldest first, under today's names. The rows of split and retired agents stay behind."""
    with store.reading() as connection:
        unfair = overdrawn(connection)
        for row in connection.execute(_ROWS, (since.timestamp() if since else 0,)):
            if not names.is_available(row["agent"]):
                continue
            # Training takes no new agent from a caller's rows, also where a model chose it.
            by_caller = row["by_caller"] and (row["clash"] or not row["by_model"])
            origin = "caller" if by_caller else row["by_model"] and "model"
            at = row["at"] and not origin and datetime.fromtimestamp(row["at"], UTC).isoformat()
            is_sample = row["sampled"] == Draw.SAMPLE and row["decision_id"] not in unfair
            rest = {
                "agent": names.current(row["agent"]),
                "feedback_at": at,
                "labelled_by": origin,
                "sample": is_sample and "random",
                "given_by": row["given_by"],
            }
            request = StoredRequest.from_row(row).as_body()
            yield request | {name: value for name, value in rest.items() if value}


def left_out(store: Store, names: Labels) -> Iterator[str]:
    """Say which labels `labelled_rows` leaves out, and why."""
    with store.reading() as connection:
        counts = count_by_agent(connection)
    for agent, count in counts.items():
        start = f'Left out {count.total:,} labelled "{agent}"'
        if parts := ", ".join(names.successors(agent)):
            yield f"{start}, which was split into {parts}. They wait in the console's Review page."
        elif names.is_retired(agent):
            yield f"{start}, which has `enabled: false`. The store keeps them."


def as_lines(rows: Iterable[dict[str, Any]], file_format: str) -> Iterator[str]:
    """Yield the lines of a log, as `csv` or else as JSON Lines."""
    if file_format == "csv":
        return _as_csv(rows)
    return (json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def _as_csv(rows: Iterable[dict[str, Any]]) -> Iterator[str]:
    """A byte order mark comes first, without which Excel garbles Chinese."""
    yield "\ufeff" + _csv_line(_CSV_COLUMNS)
    for row in rows:
        if "messages" in row:
            row = row | {"text": text_of(Message(**row["messages"][-1]))}
        cells = (row.get(name, "") for name in _CSV_COLUMNS)
        yield _csv_line(
            as_text(cell) if isinstance(cell, str) else json.dumps(cell, ensure_ascii=False)
            for cell in cells
        )


def _csv_line(cells: Iterable[str]) -> str:
    line = io.StringIO()
    # Every cell is quoted, or a spreadsheet that expects semicolons would split a text.
    csv.writer(line, quoting=csv.QUOTE_ALL).writerow(cells)
    return line.getvalue()
