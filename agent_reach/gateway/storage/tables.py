"""The kinds of row that the gateway keeps. The SQL scripts say what each column means."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter
from typing import Any

from pydantic_core import to_json

Row = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    columns: tuple[str, ...]
    key: tuple[str, ...] = ("id",)
    grouped: bool = False  # read by the first column of its key, and not by time
    expires: bool = True
    # An open row is some process's unfinished work. The same test, in Python and in SQL.
    is_open: Callable[[Row], bool] | None = None
    open_sql: str = "0"

    @cached_property
    def key_of(self) -> Callable[[Row], Any]:
        return itemgetter(*self.key)


def _columns(names: str) -> tuple[str, ...]:
    return tuple(names.split())


TASKS = Table(
    "tasks",
    _columns(
        "id trace_id fingerprint mode state at started_at ended_at retries input_summary "
        "envelope answer callback_url webhook"
    ),
    is_open=lambda row: row["ended_at"] is None or row["webhook"] == "pending",
    open_sql="ended_at IS NULL OR webhook = 'pending'",
)
SPANS = Table(
    "spans",
    _columns("trace_id span_id parent_id name at ended_at error attributes"),
    key=("trace_id", "span_id"),
    grouped=True,
)
GRANTS = Table(
    "grants",
    _columns("user_id agent tool session_id allowed"),
    key=("user_id", "agent", "tool", "session_id"),
    grouped=True,
    expires=False,
)
AUDIT = Table(
    "audit",
    _columns("id at trace_id task_id user_id session_id agent tool scope arguments outcome result"),
    expires=False,
    is_open=lambda row: row["outcome"] in ("awaiting_approval", "started"),
    open_sql="outcome IN ('awaiting_approval', 'started')",
)
FEEDBACK = Table("feedback", ("at", "row"), key=("at", "row"), expires=False)
A2A_TASKS = Table("a2a_tasks", ("id", "at", "agent"))

_NOTE = ("id", "at", "value")
WORKFLOWS = Table("workflows", _NOTE, expires=False)
SUSPENSIONS = Table("suspensions", _NOTE, expires=False)
SIGHTINGS = Table("sightings", _NOTE)
ALERTS = Table("alerts", _NOTE)
AFFINITIES = Table("affinities", _NOTE)

EXPIRING = (TASKS, SPANS, A2A_TASKS, SIGHTINGS, ALERTS, AFFINITIES)
JSON_COLUMNS = {"envelope", "answer", "attributes", "arguments", "result", "row", "value"}  # bytes


def note(name: str, value: Any) -> Row:
    """A row of one of the tables that hold a value by name."""
    return {"id": name, "at": time.time(), "value": to_json(value)}
