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
    expires_from: str | None = "at"  # the column from which its retention counts
    # What stays of a row that expires, or whose user is deleted. By default nothing does.
    remains: Callable[[Row], Row | None] | None = None
    searched: tuple[str, ...] = ()  # the columns in which a search looks for words
    claimed: bool = False  # only the replica that has claimed or adopted a row may write it
    # An open row is some process's unfinished work. The test is given in Python and in SQL.
    is_open: Callable[[Row], bool] | None = None
    open_sql: str = "0"

    @cached_property
    def key_of(self) -> Callable[[Row], Any]:
        return itemgetter(*self.key)

    def may_expire(self, row: Row) -> bool:
        return bool(self.expires_from) and not (self.is_open and self.is_open(row))

    def erased(self, row: Row) -> Row | None:
        return self.remains(row) if self.remains else None


def _columns(names: str) -> tuple[str, ...]:
    return tuple(names.split())


def _without_texts(call: Row) -> Row | None:
    """Anyone can make a call with no valid token, so nothing stays of one."""
    blank = {"arguments": b"null", "result": b"null", "kept_since": None}
    return None if call["id"].startswith(ANONYMOUS) else call | blank


ANONYMOUS = "anonymous-"  # how the id of such a call begins

TASKS = Table(
    "tasks",
    _columns(
        "id trace_id fingerprint mode state at started_at ended_at retries input_summary "
        "envelope answer callback_url webhook owner user_id"
    ),
    expires_from="ended_at",
    searched=_columns("id trace_id input_summary answer"),
    claimed=True,
    is_open=lambda row: row["ended_at"] is None or row["webhook"] == "pending",
    open_sql="ended_at IS NULL OR webhook = 'pending'",
)
SPANS = Table(
    "spans",
    _columns("trace_id span_id parent_id name at ended_at error attributes owner user_id"),
    key=("trace_id", "span_id"),
    grouped=True,
)
GRANTS = Table(
    "grants",
    _columns("user_id agent tool session_id owner allowed"),
    key=("user_id", "agent", "tool", "session_id", "owner"),
    grouped=True,
    expires_from=None,
)
AUDIT = Table(
    "audit",
    _columns(
        "id at trace_id task_id user_id session_id agent tool scope arguments outcome result "
        "approval owner kept_since"
    ),
    expires_from="kept_since",
    remains=_without_texts,
    searched=_columns(
        "id trace_id task_id user_id session_id agent tool arguments result approval"
    ),
    is_open=lambda row: row["outcome"] in ("awaiting_approval", "started"),
    open_sql="outcome IN ('awaiting_approval', 'started')",
)
ACTIONS = Table(
    "actions",
    _columns("id at operator action subject trace_id details"),
    expires_from=None,
    searched=_columns("operator subject trace_id details"),
)
FEEDBACK = Table("feedback", _columns("id at user_id row"))
OBJECTS = Table("objects", _columns("user_id id at"), key=("user_id", "id"), grouped=True)
A2A_TASKS = Table("a2a_tasks", ("id", "at", "agent"))

_KEY_VALUE = ("id", "at", "value")
WORKFLOWS = Table("workflows", _KEY_VALUE, expires_from=None)
SUSPENSIONS = Table("suspensions", _KEY_VALUE, expires_from=None)
SIGHTINGS = Table("sightings", _KEY_VALUE)
ALERTS = Table("alerts", _KEY_VALUE, searched=("id",))
AFFINITIES = Table("affinities", _KEY_VALUE)

TABLES = [table for table in list(globals().values()) if isinstance(table, Table)]
# These are bytes in a row.
JSON_COLUMNS = _columns("envelope answer attributes arguments result approval details row value")


def value_row(name: str, value: Any) -> Row:
    """Returns a row for one of the key-value tables."""
    return {"id": name, "at": time.time(), "value": to_json(value)}
