"""Users' grants of tools to agents."""

from typing import Any

from pydantic import BaseModel, ConfigDict

from agent_reach.gateway.storage.base import StateStore
from agent_reach.gateway.storage.tables import GRANTS, Row
from agent_reach.protocol.envelope import Name


class Grant(BaseModel):
    # A misspelt session_id must not widen a grant to every session.
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    user_id: Name
    agent: Name
    tool: Name
    session_id: Name | None = None

    def row(self, *, allowed: bool) -> Row:
        return dict(self) | {"session_id": self.session_id or "", "allowed": allowed}


class Grants:
    def __init__(self, store: StateStore) -> None:
        self._store = store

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
        """Revokes a grant in its session, or in all if it names none."""
        if grant.session_id:
            await self._store.put(GRANTS, grant.row(allowed=False))
        else:
            for row in await self._rows(grant):
                await self._store.delete(GRANTS, row)
