"""Users' grants of tools to agents, and their approvals of single calls."""

import asyncio
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from pydantic import BaseModel, ConfigDict

from agent_reach.gateway.cluster.base import Cluster
from agent_reach.gateway.core.job import TaskToken
from agent_reach.gateway.storage.base import StateStore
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
class _Approval:
    grant: Grant
    call: dict[str, Any]
    decided: asyncio.Future[bool] = field(default_factory=asyncio.Future)


class Grants:
    def __init__(self, store: StateStore, cluster: Cluster) -> None:
        self._store, self._cluster = store, cluster
        # Approvals stay in this replica's memory, since each ends with the call that waits for it.
        self._approvals: dict[str, _Approval] = {}
        cluster.handlers |= {
            "approvals": lambda request: self._local_pending(),
            "decide": lambda request: self._decide(*request.payload),
            "revoked": lambda request: self._deny_revoked(),
        }

    async def allows(self, call: Grant) -> bool:
        """A row for the session overrides the row for all sessions."""
        allowed = {row["session_id"]: row["allowed"] for row in await self._rows(call)}
        return bool(allowed.get(call.session_id, allowed.get("")))

    async def _rows(self, grant: Grant) -> list[Row]:
        rows = await self._store.group(GRANTS, grant.user_id)
        return [row for row in rows if (row["agent"], row["tool"]) == (grant.agent, grant.tool)]

    async def of_user(self, user_id: str) -> list[dict[str, Any]]:
        return [
            row | {"session_id": row["session_id"] or None, "allowed": bool(row["allowed"])}
            for row in sorted(await self._store.group(GRANTS, user_id), key=GRANTS.key_of)
        ]

    async def give(self, grant: Grant) -> None:
        await self._store.put(GRANTS, grant.row(allowed=True))

    async def revoke(self, grant: Grant) -> None:
        """Revokes a grant in its session, or in all if it names none, and denies waiting calls."""
        if grant.session_id:
            await self._store.put(GRANTS, grant.row(allowed=False))
        else:
            for row in await self._rows(grant):
                await self._store.delete(GRANTS, row)
        await self._deny_revoked()
        await self._cluster.broadcast("revoked", None)

    async def await_approval(self, token: TaskToken, grant: Grant, call: dict[str, Any]) -> bool:
        """Returns whether the user approved the call before its token ended."""
        approval = self._approvals[call["id"]] = _Approval(grant, call)
        token.children.add(approval.decided)
        try:
            if not token.ended:
                await asyncio.wait([approval.decided])
        finally:
            del self._approvals[call["id"]]
        return not token.ended and approval.decided.result()

    async def pending(self) -> list[dict[str, Any]]:
        remote = await self._cluster.broadcast("approvals", None)
        return sorted(chain(await self._local_pending(), *remote), key=lambda call: call["at"])

    async def decide(self, approval_id: str, user_id: str, approved: bool) -> None:
        decision = approval_id, user_id, approved
        found = await self._decide(*decision)
        if not (found or any(await self._cluster.broadcast("decide", decision))):
            raise ReachError("NOT_FOUND", "No such call is waiting for this user.")

    async def _local_pending(self) -> list[dict[str, Any]]:
        return [item.call for item in self._approvals.values() if not item.decided.done()]

    async def _decide(self, approval_id: str, user_id: str, approved: bool) -> bool:
        approval = self._approvals.get(approval_id)
        if approval is None or approval.decided.done() or approval.grant.user_id != user_id:
            return False
        approval.decided.set_result(approved)
        return True

    async def _deny_revoked(self) -> None:
        for approval in list(self._approvals.values()):
            if not (await self.allows(approval.grant) or approval.decided.done()):
                approval.decided.set_result(False)
