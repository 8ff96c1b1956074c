"""A user's consent to tools: their grants, and the calls that wait for their approval."""

import asyncio
import time
from dataclasses import dataclass, field
from itertools import chain, product
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from agent_reach.background import settle
from agent_reach.gateway.cluster.base import Cluster
from agent_reach.gateway.core.job import TaskToken
from agent_reach.gateway.storage.base import StateStore
from agent_reach.gateway.storage.tables import GRANTS, Row
from agent_reach.protocol.envelope import Name
from agent_reach.protocol.errors import ReachError
from server_platform.auth import Caller


class Grant(BaseModel):
    # A misspelt session_id must not widen a grant to every session.
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    user_id: Name
    agent: Name
    tool: Name
    session_id: Name | None = None


class Grants:
    """A grant holds for the tasks of the key that gave it, its `owner`. An admin's has none.

    A key's row overrides an admin's, and a session's row overrides the one for all sessions.
    """

    def __init__(self, store: StateStore) -> None:
        self._store = store

    async def allows(self, call: Grant, owner: str | None) -> bool:
        allowed = {(r["session_id"], r["owner"]): r["allowed"] for r in await self._rows(call)}
        ranked = product((call.session_id, ""), (owner, ""))
        return bool(next((allowed[scope] for scope in ranked if scope in allowed), False))

    async def of_user(self, user_id: str, owner: str | None) -> list[dict[str, Any]]:
        return [
            {name: value or None for name, value in row.items()} | {"allowed": bool(row["allowed"])}
            for row in sorted(await self._store.group(GRANTS, user_id), key=GRANTS.key_of)
            if owner is None or row["owner"] in (owner, "")
        ]

    async def change(self, grant: Grant, owner: str | None, *, allowed: bool) -> None:
        """A revocation that names no session holds for all of them."""
        session, is_total = grant.session_id or "", not (allowed or grant.session_id)
        rows = [row for row in await self._rows(grant) if is_total or row["session_id"] == session]
        # A key cannot delete an admin's rows, so it overrides each of them.
        shared = [row["session_id"] for row in rows if owner and not row["owner"]]
        written = set()
        for name in shared if is_total else [session]:
            row = dict(grant) | {"session_id": name, "owner": owner or "", "allowed": allowed}
            await self._store.put(GRANTS, row)
            written.add(GRANTS.key_of(row))
        overruled = [row for row in rows if owner in (None, row["owner"])]
        await self._store.delete(GRANTS, [r for r in overruled if GRANTS.key_of(r) not in written])

    async def _rows(self, grant: Grant) -> list[Row]:
        rows = await self._store.group(GRANTS, grant.user_id)
        return [row for row in rows if (row["agent"], row["tool"]) == (grant.agent, grant.tool)]


@dataclass(frozen=True)
class Resolution:
    decision: Literal["approved", "refused", "revoked", "timed_out", "cancelled", "interrupted"]
    by: str | None = None  # the name of the key that decided
    at: float = field(default_factory=time.time)


@dataclass
class _Waiting:
    grant: Grant
    call: Row
    resolution: asyncio.Future[Resolution] = field(default_factory=asyncio.Future)


class Approvals:
    """They stay in this replica's memory, since each ends with the call that waits for it."""

    def __init__(self, grants: Grants, cluster: Cluster) -> None:
        self._grants, self._cluster = grants, cluster
        self._waiting: dict[str, _Waiting] = {}
        self._is_closed = False
        cluster.handlers.update(approvals=self._pending, decide=self._decide, revoked=self._recheck)

    async def wait(self, token: TaskToken, grant: Grant, call: Row) -> Resolution:
        if self._is_closed:
            return Resolution("interrupted")
        waiting = self._waiting[call["id"]] = _Waiting(grant, call)
        token.children.add(waiting.resolution)
        token.awaited_tool = grant.tool
        try:
            if not token.ended:
                if token.job.route.mode == "async":  # an agent that asks has begun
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
            settle(waiting.resolution, Resolution("interrupted"))

    async def pending(self, owner: str | None) -> list[Row]:
        calls = chain(*await self._cluster.call_all("approvals", owner))
        return sorted(calls, key=lambda call: call["at"])

    async def decide(self, call_id: str, user_id: str, approved: bool, by: Caller) -> Row:
        """Returns the call. Only the first decision counts, on whichever replica it is made."""
        decision = call_id, user_id, approved, by.name, by.is_admin
        for call in filter(None, await self._cluster.call_all("decide", *decision)):
            return dict(call)
        raise ReachError("NOT_FOUND", "No such call is waiting for this user.")

    async def deny_revoked(self, by: str | None) -> None:
        await self._cluster.call_all("revoked", by)

    def _pending(self, owner: str | None) -> list[Row]:
        calls = (item.call for item in self._waiting.values() if not item.resolution.done())
        return [call for call in calls if owner in (None, call["owner"])]

    def _decide(
        self, call_id: str, user_id: str, approved: bool, by: str | None, is_admin: bool
    ) -> Row | None:
        waiting = self._waiting.get(call_id)
        if waiting is None or waiting.resolution.done() or waiting.grant.user_id != user_id:
            return None
        if not is_admin and waiting.call["owner"] != by:
            return None
        settle(waiting.resolution, Resolution("approved" if approved else "refused", by))
        return waiting.call

    async def _recheck(self, by: str | None) -> None:
        for waiting in list(self._waiting.values()):
            if not await self._grants.allows(waiting.grant, waiting.call["owner"]):
                settle(waiting.resolution, Resolution("revoked", by))
