"""Writing decisions, and deleting them again."""

import json
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from router_model import Decision, RouteRequest
from router_model.text.masking import mask
from router_model.text.normalisation import well_formed
from serving.platform.sqlite_file import SqliteFile, StoreUnavailable, insert_rows
from serving.store.database import Connection, Store
from serving.store.stored_request import Kept, kept_of, kept_session

Values = tuple[Any, ...]

_COLUMNS = (
    *("decision_id", "at", "trace_id", *Kept._fields),
    *("agent", "source", "reason", "confidence", "candidates", "model_version", "worth"),
)
_EXPIRED_AT_ONCE = 1000  # so that feedback never waits long for the lock
_REMEMBER_DELETION_S = 86_400
_KEPT_CANDIDATES = 3
_PLAUSIBLE = 0.25


def worth_of(confidences: Sequence[float]) -> float:
    """A close call teaches most. A request that no agent comes near is more often noise."""
    first, second = [*confidences, 0.0, 0.0][:2]
    return (1 - first + second) * min(1.0, 0.5 + 0.5 * (first + second) / _PLAUSIBLE)


def values_of(request: RouteRequest, decision: Decision, at: float, *, masked: bool) -> Values:
    ranking = [(one.agent, one.confidence) for one in decision.candidates[:_KEPT_CANDIDATES]]
    # A hexadecimal trace id may well hold a run of digits, and is nobody's number.
    private_trace = masked and "@" in decision.trace_id
    return (
        decision.decision_id,
        at,
        well_formed(mask(decision.trace_id) if private_trace else decision.trace_id),
        *kept_of(request, masked=masked),
        decision.agent,
        decision.source,
        decision.reason,
        decision.confidence,
        json.dumps(ranking),
        decision.model_version,
        worth_of([confidence for _, confidence in ranking]),
    )


def insert(connection: Connection, rows: Sequence[Values]) -> None:
    insert_rows(connection, f"INSERT INTO decisions ({','.join(_COLUMNS)})", rows)


def expire(connection: Connection, before: float) -> bool:
    """Delete some of what is past the retention period. Returns whether more is left."""
    deleted = [
        connection.execute(
            f"DELETE FROM {table} WHERE id IN (SELECT id FROM {table} WHERE at < ? LIMIT ?)",
            (before, _EXPIRED_AT_ONCE),
        ).rowcount
        for table in ("decisions", "disagreements")
    ]
    for table in ("minutes", "agent_hours"):
        connection.execute(f"DELETE FROM {table} WHERE start < ? AND decisions = 0", (before,))
    connection.execute(
        "DELETE FROM deleted_sessions WHERE at < ?", (time.time() - _REMEMBER_DELETION_S,)
    )
    return _EXPIRED_AT_ONCE in deleted


def delete_session(store: Store, session_id: str) -> dict[str, int]:
    """Its decisions and its labels, whether or not masking was on. Returns how many of each."""
    spellings = [kept_session(session_id, masked=masked) for masked in (False, True)]
    with store.writing() as connection:
        deleted = {
            table: connection.execute(
                f"DELETE FROM {table} WHERE session_id IN (?, ?)", spellings
            ).rowcount
            for table in ("decisions", "labels")
        }
        connection.executemany(
            "INSERT INTO deleted_sessions VALUES (?, ?) "
            "ON CONFLICT (session_id) DO UPDATE SET at = excluded.at",
            [(at, time.time()) for at in spellings],
        )
    if isinstance(store, SqliteFile):  # otherwise the text would linger in the write-ahead log
        with suppress(StoreUnavailable), store.reading() as connection:
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    return deleted
