"""What a user has allowed: tools for an agent, and single calls that wait for a yes."""

import asyncio
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel, ConfigDict

from agent_reach.envelope import Name
from agent_reach.errors import ReachError
from agent_reach.gateway.state import State

_WHOSE = "user_id = ? AND agent = ? AND tool = ?"


class Grant(BaseModel):
    # A misspelt session_id must not widen a grant to every session.
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    user_id: Name
    agent: Name
    tool: Name
    session_id: Name | None = None

    @property
    def key(self) -> tuple[str, str, str]:
        return self.user_id, self.agent, self.tool


@dataclass
class Approval:
    grant: Grant
    shown: dict[str, Any]
    decided: asyncio.Future[bool] = field(default_factory=asyncio.Future)


class Grants:
    def __init__(self, state: State) -> None:
        self._state = state
        # In memory, since each lives only as long as the call that waits for it.
        self.approvals: dict[str, Approval] = {}

    def allows(self, call: Grant) -> bool:
        rows = self._state.read(
            f"SELECT allowed FROM grants WHERE {_WHOSE} AND session_id IN ('', ?) "
            "ORDER BY session_id DESC",
            *call.key,
            call.session_id,
        )
        return bool(rows and rows[0]["allowed"])

    def of_user(self, user_id: str) -> list[dict[str, Any]]:
        return [
            dict(row) | {"session_id": row["session_id"] or None, "allowed": bool(row["allowed"])}
            for row in self._state.read("SELECT * FROM grants WHERE user_id = ?", user_id)
        ]

    async def give(self, grant: Grant) -> None:
        await self._state.put("grants", (*grant.key, grant.session_id or "", True))

    async def revoke(self, grant: Grant) -> None:
        """Within its session if it names one, and else everywhere. Waiting calls are refused."""
        if grant.session_id:
            await self._state.put("grants", (*grant.key, grant.session_id, False))
        else:
            await self._state.write(f"DELETE FROM grants WHERE {_WHOSE}", *grant.key)
        for approval in self.approvals.values():
            if not (approval.decided.done() or self.allows(approval.grant)):
                approval.decided.set_result(False)

    def decide(self, approval_id: str, user_id: str, approved: bool) -> None:
        approval = self.approvals.get(approval_id)
        if approval is None or approval.decided.done() or approval.grant.user_id != user_id:
            raise ReachError("NOT_FOUND", "No such call is waiting for this user.")
        approval.decided.set_result(approved)
