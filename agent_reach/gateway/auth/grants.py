"""What a user has allowed: tools for an agent, and single calls that wait for a yes."""

import asyncio
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from pydantic import BaseModel, ConfigDict

from agent_reach.gateway.cluster.base import Cluster
from agent_reach.gateway.storage.base import State
from agent_reach.gateway.storage.tables import GRANTS, Row
from agent_reach.protocol.envelope import Name
from agent_reach.protocol.errors import ReachError


class Grant(BaseModel):
    # A misspelt session_id must not widen a grant to every session.
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    user_id: Name
    agent: Name
    tool: Name
    session_id: Name | None = None

    def row(self, *, allowed: bool) -> Row:
        return dict(self) | {"session_id": self.session_id or "", "allowed": allowed}


@dataclass
class Approval:
    grant: Grant
    shown: dict[str, Any]
    decided: asyncio.Future[bool] = field(default_factory=asyncio.Future)


class Grants:
    def __init__(self, state: State, cluster: Cluster) -> None:
        self._state, self._cluster = state, cluster
        # In the memory of one replica, since each lives only as long as the call that waits for it.
        self.approvals: dict[str, Approval] = {}
        cluster.handlers |= {
            "approvals": lambda question: self._waiting(),
            "decide": lambda question: self._decide(*question.payload),
            "revoked": lambda question: self._refuse_revoked(),
        }

    async def allows(self, call: Grant) -> bool:
        """A row for the session outranks the row for all sessions."""
        allowed = {row["session_id"]: row["allowed"] for row in await self._rows(call)}
        return bool(allowed.get(call.session_id, allowed.get("")))

    async def _rows(self, grant: Grant) -> list[Row]:
        rows = await self._state.group(GRANTS, grant.user_id)
        return [row for row in rows if (row["agent"], row["tool"]) == (grant.agent, grant.tool)]

    async def of_user(self, user_id: str) -> list[dict[str, Any]]:
        return [
            row | {"session_id": row["session_id"] or None, "allowed": bool(row["allowed"])}
            for row in sorted(await self._state.group(GRANTS, user_id), key=GRANTS.key_of)
        ]

    async def give(self, grant: Grant) -> None:
        await self._state.put(GRANTS, grant.row(allowed=True))

    async def revoke(self, grant: Grant) -> None:
        """Within its session if it names one, and else everywhere. Waiting calls are refused."""
        if grant.session_id:
            await self._state.put(GRANTS, grant.row(allowed=False))
        else:
            for row in await self._rows(grant):
                await self._state.delete(GRANTS, row)
        await self._refuse_revoked()
        await self._cluster.ask_others("revoked", None)

    async def waiting(self) -> list[dict[str, Any]]:
        others = await self._cluster.ask_others("approvals", None)
        return sorted(chain(await self._waiting(), *others), key=lambda shown: shown["at"])

    async def decide(self, approval_id: str, user_id: str, approved: bool) -> None:
        given = approval_id, user_id, approved
        if not (await self._decide(*given) or any(await self._cluster.ask_others("decide", given))):
            raise ReachError("NOT_FOUND", "No such call is waiting for this user.")

    async def _waiting(self) -> list[dict[str, Any]]:
        return [at.shown for at in self.approvals.values() if not at.decided.done()]

    async def _decide(self, approval_id: str, user_id: str, approved: bool) -> bool:
        approval = self.approvals.get(approval_id)
        if approval is None or approval.decided.done() or approval.grant.user_id != user_id:
            return False
        approval.decided.set_result(approved)
        return True

    async def _refuse_revoked(self) -> None:
        for approval in list(self.approvals.values()):
            if not (await self.allows(approval.grant) or approval.decided.done()):
                approval.decided.set_result(False)
