"""Users' grants of tools to agents."""

from itertools import product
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
