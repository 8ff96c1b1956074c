"""Labels that people give. Nothing that the router decided ever gets here by itself."""

import csv
import io
import json
import time
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

from router_model.text.spreadsheet import as_text
from serving.store.database import Connection, Store
from serving.store.stored_request import StoredRequest

_CSV_COLUMNS = (
    "text",
    "agent",
    "session_id",
    "messages",
    "context",
    "feedback_at",
    "current_agent",
)


def find_request(connection: Connection, decision_id: str) -> StoredRequest | None:
    row = connection.execute(
        "SELECT * FROM decisions WHERE decision_id = ?", (decision_id,)
    ).fetchone()
    return StoredRequest.from_row(row) if row else None


def add(connection: Connection, stored: StoredRequest, agent: str, decision_id: str | None) -> int:
    cursor = connection.execute(
        f"INSERT INTO labels (at, agent, content, decision_id, {','.join(StoredRequest._fields)}) "
        "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id",
        (time.time(), agent, stored.content(), decision_id, *stored),
    )
    return int(cursor.fetchall()[0][0])


def undo(store: Store, label_ids: Sequence[int]) -> int:
    """Delete these labels, so that any earlier label of the same request applies again."""
    with store.writing() as connection:
        ids = [(label_id,) for label_id in label_ids]
        return int(connection.executemany("DELETE FROM labels WHERE id = ?", ids).rowcount)


def labelled_rows(store: Store, since: datetime | None = None) -> Iterator[dict[str, Any]]:
    """The latest label of each request, as the rows of a log, oldest first."""
    with store.reading() as connection:
        for row in connection.execute(
            "SELECT * FROM labels WHERE at >= ? "
            "AND id IN (SELECT max(id) FROM labels GROUP BY content) ORDER BY id",
            (since.timestamp() if since else 0,),
        ):
            stored = StoredRequest.from_row(row)
            rest = {
                "agent": row["agent"],
                "session_id": stored.session_id,
                "context": stored.context and json.loads(stored.context),
                "feedback_at": datetime.fromtimestamp(row["at"], UTC).isoformat(),
            }
            yield stored.as_body() | {name: value for name, value in rest.items() if value}


def export(store: Store, file_format: str, since: datetime | None = None) -> Iterator[str]:
    """Yield the lines of a log, as `csv` or else as JSON Lines."""
    rows = labelled_rows(store, since)
    if file_format == "csv":
        return _as_csv(rows)
    return (json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def _as_csv(rows: Iterable[dict[str, Any]]) -> Iterator[str]:
    """A byte order mark comes first, without which Excel garbles Chinese."""
    yield "\ufeff" + _csv_line(_CSV_COLUMNS)
    for row in rows:
        if "messages" in row:
            row = row | {"text": row["messages"][-1]["content"]}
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
