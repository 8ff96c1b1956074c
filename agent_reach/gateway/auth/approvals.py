"""Tool calls that wait for their user's approval, and how each wait ended."""

import asyncio
import time
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, Literal

from agent_reach.gateway.auth.grants import Grant, Grants
from agent_reach.gateway.cluster.base import Cluster
from agent_reach.gateway.core.job import TaskToken
from agent_reach.protocol.errors import ReachError
from server_platform.auth import Caller

Call = dict[str, Any]


@dataclass(frozen=True)
class Resolution:
    decision: Literal["approved", "refused", "revoked", "timed_out", "cancelled", "interrupted"]
    by: str | None = None  # the name of the key that decided
    at: float = field(default_factory=time.time)


@dataclass
class _Waiting:
    grant: Grant
    call: Call
    resolution: asyncio.Future[Resolution] = field(default_factory=asyncio.Future)

    def end(self, resolution: Resolution) -> None:
        if not self.resolution.done():
            self.resolution.set_result(resolution)


class Approvals:
    """They stay in this replica's memory, since each ends with the call that waits for it."""

    def __init__(self, grants: Grants, cluster: Cluster) -> None:
        self._grants, self._cluster = grants, cluster
        self._waiting: dict[str, _Waiting] = {}
        self._is_closed = False
        cluster.handlers |= {
            "approvals": lambda request: self._local_pending(),
            "decide": lambda request: self._decide(*request.payload),
            "revoked": lambda request: self._deny_revoked(request.payload),
        }

    async def wait(self, token: TaskToken, grant: Grant, call: Call) -> Resolution:
        if self._is_closed:
            return Resolution("interrupted")
        waiting = self._waiting[call["id"]] = _Waiting(grant, call)
        token.children.add(waiting.resolution)
        token.awaited_tool = grant.tool
        try:
            if not token.ended:
                if token.job.envelope.route.mode == "async":  # an agent that asks has begun
                    token.accept()
                await asyncio.wait([waiting.resolution])
        finally:
            del self._waiting[call["id"]]
            token.awaited_tool = None
        if waiting.resolution.done() and not waiting.resolution.cancelled():
            return waiting.resolution.result()
        return Resolution("timed_out" if token.timed_out else "cancelled")

    def waiting_traces(self) -> set[str]:
        return {waiting.call["trace_id"] for waiting in self._waiting.values()}

    def close(self) -> None:
        """Ends every wait, since nobody can reach a gateway that is stopping."""
        self._is_closed = True
        for waiting in self._waiting.values():
            waiting.end(Resolution("interrupted"))

    async def pending(self) -> list[Call]:
        remote = await self._cluster.broadcast("approvals", None)
        return sorted(chain(await self._local_pending(), *remote), key=lambda call: call["at"])

    async def decide(self, call_id: str, user_id: str, approved: bool, by: Caller) -> Call:
        """Returns the call. Only the first decision counts, on whichever replica it is made."""
        decision = call_id, user_id, approved, by.name, by.is_admin
        if call := await self._decide(*decision):
            return call
        for call in filter(None, await self._cluster.broadcast("decide", decision)):
            return dict(call)
        raise ReachError("NOT_FOUND", "No such call is waiting for this user.")

    async def deny_revoked(self, by: str | None) -> None:
        await self._deny_revoked(by)
        await self._cluster.broadcast("revoked", by)

    async def _local_pending(self) -> list[Call]:
        return [item.call for item in self._waiting.values() if not item.resolution.done()]

    async def _decide(
        self, call_id: str, user_id: str, approved: bool, by: str | None, is_admin: bool
    ) -> Call | None:
        waiting = self._waiting.get(call_id)
        if waiting is None or waiting.resolution.done() or waiting.grant.user_id != user_id:
            return None
        if not is_admin and waiting.call["owner"] != by:
            return None
        waiting.end(Resolution("approved" if approved else "refused", by))
        return waiting.call

    async def _deny_revoked(self, by: str | None) -> None:
        for waiting in list(self._waiting.values()):
            if not await self._grants.allows(waiting.grant, waiting.call["owner"]):
                waiting.end(Resolution("revoked", by))
