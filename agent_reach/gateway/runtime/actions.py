"""The log of what the holders of the gateway's keys have changed."""

import time
from dataclasses import dataclass
from typing import Any, Literal

from pydantic_core import to_json

from agent_reach.gateway.storage.base import StateStore
from agent_reach.gateway.storage.tables import ACTIONS
from agent_reach.protocol.envelope import new_id

Action = Literal[
    "take_out", "put_back", "cancel", "approve", "refuse", "grant", "revoke",
    "save_workflow", "delete_workflow", "run_workflow",
]  # fmt: skip


@dataclass(frozen=True)
class Operator:
    """Whoever has sent a request, known by the name of their key."""

    name: str | None  # None if the gateway has no keys
    store: StateStore

    async def record(
        self, action: Action, subject: str, trace_id: str | None = None, **details: Any
    ) -> None:
        """It follows the change, so that a failing store cannot keep a task from being stopped."""
        row = {
            "id": new_id("action"),
            "at": time.time(),
            "operator": self.name,
            "action": action,
            "subject": subject,
            "trace_id": trace_id,
            "details": to_json(details),
        }
        await self.store.put_eventually(ACTIONS, row)
