"""What an operator reads afterwards: alerts, and what the holders of keys have changed."""

import time
from typing import Any, Literal

from pydantic_core import to_json

from agent_reach.gateway.storage.base import StateStore
from agent_reach.gateway.storage.tables import ACTIONS, ALERTS, value_row
from agent_reach.protocol.envelope import new_id
from server_platform.auth import Caller

Action = Literal[
    "take_out", "put_back", "cancel", "approve", "refuse", "grant", "revoke",
    "save_workflow", "delete_workflow", "run_workflow", "delete_user",
]  # fmt: skip


def alert(store: StateStore, kind: str, subject: str = "") -> None:
    """Only the latest alert of each kind and subject is stored, so a storm stays one row."""
    store.put_later(ALERTS, value_row(f"{kind} {subject}", {"kind": kind, "subject": subject}))


async def record_action(
    store: StateStore, by: Caller, action: Action, subject: str, **details: Any
) -> None:
    """It follows the change, so that a failing store cannot keep a task from being stopped."""
    row = {"id": new_id("action"), "at": time.time(), "operator": by.name, "action": action}
    row |= {"subject": subject, "trace_id": details.pop("trace_id", None)}
    await store.put_eventually(ACTIONS, row | {"details": to_json(details)})
