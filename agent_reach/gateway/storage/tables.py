"""The tables of the gateway's state. The scripts in `migrations` explain each column."""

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
    grouped: bool = False  # rows are read by the first column of their key, and not by time
    expires: bool = True
    expiring_prefix: str = ""  # only the rows whose id begins with it expire
    searched: tuple[str, ...] = ()  # the columns in which a search looks for words
    claimed: bool = False  # only the replica that has claimed or adopted a row may write it
    # An open row is some process's unfinished work. The test is given in Python and in SQL.
    is_open: Callable[[Row], bool] | None = None
    open_sql: str = "0"

    @cached_property
    def key_of(self) -> Callable[[Row], Any]:
        return itemgetter(*self.key)

    def may_expire(self, row: Row) -> bool:
        is_covered = not self.expiring_prefix or row["id"].startswith(self.expiring_prefix)
        return self.expires and is_covered and not (self.is_open and self.is_open(row))

    @property
    def may_expire_sql(self) -> str:
        prefix, is_closed = self.expiring_prefix, f"NOT ({self.open_sql})"
        is_covered = f"substr(id, 1, {len(prefix)}) = '{prefix}'" if prefix else "1"
        return f"{is_covered} AND {is_closed}"


def _columns(names: str) -> tuple[str, ...]:
    return tuple(names.split())


TASKS = Table(
    "tasks",
    _columns(
        "id trace_id fingerprint mode state at started_at ended_at retries input_summary "
        "envelope answer callback_url webhook"
    ),
    searched=_columns("id trace_id input_summary answer"),
    claimed=True,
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
    _columns(
        "id at trace_id task_id user_id session_id agent tool scope arguments outcome result "
        "approval"
    ),
    expiring_prefix="anonymous-",
    searched=_columns(
        "id trace_id task_id user_id session_id agent tool arguments result approval"
    ),
    is_open=lambda row: row["outcome"] in ("awaiting_approval", "started"),
    open_sql="outcome IN ('awaiting_approval', 'started')",
)
ACTIONS = Table(
    "actions",
    _columns("id at operator action subject trace_id details"),
    expires=False,
    searched=_columns("operator subject trace_id details"),
)
FEEDBACK = Table("feedback", ("at", "row"), key=("at", "row"), expires=False)
A2A_TASKS = Table("a2a_tasks", ("id", "at", "agent"))

_KEY_VALUE = ("id", "at", "value")
WORKFLOWS = Table("workflows", _KEY_VALUE, expires=False)
SUSPENSIONS = Table("suspensions", _KEY_VALUE, expires=False)
SIGHTINGS = Table("sightings", _KEY_VALUE)
ALERTS = Table("alerts", _KEY_VALUE, searched=("id",))
AFFINITIES = Table("affinities", _KEY_VALUE)

EXPIRING = (TASKS, SPANS, AUDIT, A2A_TASKS, SIGHTINGS, ALERTS, AFFINITIES)
# These are bytes in a row.
JSON_COLUMNS = _columns("envelope answer attributes arguments result approval details row value")


def value_row(name: str, value: Any) -> Row:
    """Returns a row for one of the key-value tables."""
    return {"id": name, "at": time.time(), "value": to_json(value)}
