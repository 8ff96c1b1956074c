"""Writing decisions, and deleting them again."""

import json
import time
from collections.abc import Sequence
from typing import Any

from router_model import Decision, RouteRequest
from router_model.text.masking import mask
from router_model.text.normalisation import well_formed
from server_platform.sqlite_file import insert_rows
from serving.store.database import Connection, Store
from serving.store.stored_request import StoredRequest, stored_session_id, to_stored

DecisionRow = tuple[Any, ...]

_COLUMNS = (
    *("decision_id", "at", "trace_id", *StoredRequest._fields),
    *("agent", "source", "reason", "confidence", "candidates", "model_version", "worth"),
)
EXPIRY_BATCH = 1000  # so that feedback never waits long for the lock
_TOMBSTONE_S = 86_400
_STORED_CANDIDATES = 3
_PLAUSIBLE_MASS = 0.25


def review_priority(confidences: Sequence[float]) -> float:
    """Margin sampling, discounted where no agent is plausible, since that is often noise."""
    first, second = [*confidences, 0.0, 0.0][:2]
    return (1 - first + second) * min(1.0, 0.5 + 0.5 * (first + second) / _PLAUSIBLE_MASS)


def decision_row(
    request: RouteRequest, decision: Decision, timestamp: float, *, masked: bool
) -> DecisionRow:
    ranking = [(top.agent, top.confidence) for top in decision.candidates[:_STORED_CANDIDATES]]
    # A hexadecimal trace id may well hold a run of digits, and is no phone number.
    private_trace = masked and "@" in decision.trace_id
    return (
        decision.decision_id,
        timestamp,
        well_formed(mask(decision.trace_id) if private_trace else decision.trace_id),
        *to_stored(request, masked=masked),
        decision.agent,
        decision.source,
        decision.reason,
        decision.confidence,
        json.dumps(ranking),
        decision.model_version,
        review_priority([confidence for _, confidence in ranking]),
    )


def insert(connection: Connection, rows: Sequence[DecisionRow], *, imported: bool = False) -> None:
    start = f"INSERT INTO decisions ({','.join(_COLUMNS)}, imported)"
    # A batch comes again if the store failed after it had committed.
    end = "ON CONFLICT (decision_id) DO NOTHING"
    insert_rows(connection, start, [(*row, int(imported)) for row in rows], end)


def expire(connection: Connection, before: float) -> int:
    """Delete some of what is past the retention period. Under `EXPIRY_BATCH` rows, none is left."""
    deleted = [
        connection.execute(
            f"DELETE FROM {table} WHERE id IN (SELECT id FROM {table} WHERE {old} LIMIT ?)",
            (before, EXPIRY_BATCH),
        ).rowcount
        for table, old in (("decisions", "at < ? AND imported = 0"), ("disagreements", "at < ?"))
    ]
    for table in ("minutes", "agent_hours"):
        connection.execute(f"DELETE FROM {table} WHERE start < ? AND decisions = 0", (before,))
    connection.execute("DELETE FROM deleted_sessions WHERE at < ?", (time.time() - _TOMBSTONE_S,))
    return max(deleted)


def delete_session(store: Store, session_id: str) -> dict[str, int]:
    """Delete its decisions and labels, masked or not, and return how many of each."""
    stored_ids = [stored_session_id(session_id, masked=masked) for masked in (False, True)]
    with store.writing() as connection:
        deleted = {
            table: connection.execute(
                f"DELETE FROM {table} WHERE session_id IN (?, ?)", stored_ids
            ).rowcount
            for table in ("decisions", "labels")
        }
        connection.executemany(
            "INSERT INTO deleted_sessions VALUES (?, ?) "
            "ON CONFLICT (session_id) DO UPDATE SET at = excluded.at",
            [(stored_id, time.time()) for stored_id in stored_ids],
        )
    store.clear_log()
    return deleted


def delete_imported(store: Store) -> dict[str, int]:
    """Delete the imported requests, and the labels that came with them. Other labels stay."""
    deleted = dict.fromkeys(("labels", "decisions"), 0)
    for table in deleted:
        batch = f"SELECT id FROM {table} WHERE imported = 1 LIMIT {EXPIRY_BATCH}"
        count = EXPIRY_BATCH
        while count == EXPIRY_BATCH:
            with store.writing() as connection:
                count = connection.execute(f"DELETE FROM {table} WHERE id IN ({batch})").rowcount
            deleted[table] += count
    store.clear_log()
    return deleted
