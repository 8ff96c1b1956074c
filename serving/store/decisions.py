"""Writing decisions, and deleting them again."""

import json
import time
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from router_model import Decision
from router_model.text.masking import mask
from router_model.text.normalisation import digest, well_formed
from server_platform.sqlite_file import insert_rows
from serving.store.database import Connection, Store, rows_for
from serving.store.stored_request import StoredRequest, stored_forms

EXPIRY_BATCH = 1000  # so that feedback never waits long for the lock

_ANSWER = ("agent", "source", "reason", "rule", "confidence", "candidates", "model_version")
_COLUMNS = ("decision_id", "at", "trace_id", *StoredRequest._fields, *_ANSWER, "worth", "imported")
_STORED_CANDIDATES = 3
_PLAUSIBLE_MASS = 0.25
_DELETION_TIMEOUT_S = 10


class DecisionRow(NamedTuple):
    decision_id: str
    at: float
    trace_id: str
    request: StoredRequest
    answer: tuple[Any, ...]  # the columns of `_ANSWER`
    priority: float  # for review, in the column `worth`


def review_priority(confidences: Sequence[float]) -> float:
    """Margin sampling, discounted where no agent is plausible, since that is often noise."""
    first, second = [*confidences, 0.0, 0.0][:2]
    return (1 - first + second) * min(1.0, 0.5 + 0.5 * (first + second) / _PLAUSIBLE_MASS)


def decision_row(
    stored: StoredRequest, decision: Decision, at: float, *, masked: bool = False
) -> DecisionRow:
    ranking = [(top.agent, top.confidence) for top in decision.candidates[:_STORED_CANDIDATES]]
    # A hexadecimal trace id may well hold a run of digits, and is no phone number.
    trace_id = mask(decision.trace_id) if masked and "@" in decision.trace_id else decision.trace_id
    fields = vars(decision) | {"candidates": json.dumps(ranking)}
    answer = tuple(fields[name] for name in _ANSWER)
    priority = review_priority([confidence for _, confidence in ranking])
    return DecisionRow(decision.decision_id, at, well_formed(trace_id), stored, answer, priority)


def insert(connection: Connection, rows: Sequence[DecisionRow], *, imported: bool = False) -> None:
    """A row that is there already takes the new answer.

    A batch comes again if the store failed after it had committed, and a log with a new model.
    """
    gone = forgotten_at(connection, [row.request for row in rows])
    values = [
        (*row[:3], *row.request, *row.answer, row.priority, int(imported))
        for row, at in zip(rows, gone, strict=True)
        if row.at > at
    ]
    changes = ", ".join(f"{name} = excluded.{name}" for name in (*_ANSWER, "worth", "user_id"))
    end = f"ON CONFLICT (decision_id) DO UPDATE SET {changes}, "
    end += "incumbent = coalesce(excluded.incumbent, decisions.incumbent)"
    insert_rows(connection, f"INSERT INTO decisions ({','.join(_COLUMNS)})", values, end)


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
    return int(max(deleted))


def forget(store: Store, column: Literal["session_id", "user_id"], given: str) -> dict[str, int]:
    """Delete the decisions and labels of a session or a user, and return how many of each.

    What names no user goes with the user whose session it is in.
    """
    ids, deleted = stored_forms(given), dict.fromkeys(("decisions", "labels"), 0)
    with store.writing(timeout_s=_DELETION_TIMEOUT_S) as connection:
        sessions = set()
        for table in deleted:
            query = f"DELETE FROM {table} WHERE {column} IN (?, ?) RETURNING session_id"
            rows = connection.execute(query, ids).fetchall()
            deleted[table] += len(rows)
            sessions |= {session for (session,) in rows if session and column == "user_id"}
        for table in deleted if sessions else ():
            query = f"DELETE FROM {table} WHERE session_id = ? AND user_id IS NULL"
            deleted[table] += connection.executemany(query, list(zip(sessions))).rowcount
        gone = [(given, column), *((session, "unnamed") for session in sessions)]
        connection.executemany(
            "INSERT INTO forgotten VALUES (?, ?, ?) "
            "ON CONFLICT (id, kind) DO UPDATE SET at = excluded.at",
            [(digest(one), kind, time.time()) for one, kind in gone],
        )
    any(store.clear_log() for _ in range(_DELETION_TIMEOUT_S))
    return deleted


def forgotten_at(connection: Connection, requests: Sequence[StoredRequest]) -> list[float]:
    """Return when each request's session or user was last deleted, or 0."""

    def marks(request: StoredRequest) -> list[tuple[str, str]]:
        owner = (request.user_id, "user_id") if request.user_id else (request.session_id, "unnamed")
        named = (owner, (request.session_id, "session_id"))
        return [(form, kind) for one, kind in named if one for form in stored_forms(one)]

    each = list(map(marks, requests))
    ids = list({form for own in each for form, _ in own})
    found = rows_for(connection, "SELECT id, kind, at FROM forgotten WHERE id IN ({})", ids)
    times = {(form, kind): at for form, kind, at in found}
    return [max((times.get(mark, 0.0) for mark in own), default=0.0) for own in each]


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
