"""The agents that an operator has taken out of service."""

import json
from contextlib import suppress
from typing import Any

from agent_reach.gateway.cluster.base import Cluster
from agent_reach.gateway.storage.base import StateStore
from agent_reach.gateway.storage.tables import SUSPENSIONS, Row, value_row
from server_platform.sqlite_file import StoreUnavailable

_MAX_SUSPENDED = 100_000


class Suspensions:
    def __init__(self, store: StateStore, cluster: Cluster) -> None:
        self._store, self._cluster = store, cluster
        self._rows: dict[str, Row] = {}
        self.agents: set[str] = set()
        self._started = self._applied = 0  # refreshes
        cluster.handlers["suspensions"] = lambda request: self.refresh()

    def describe(self, agent: str) -> dict[str, Any] | None:
        """Returns who took the agent out, and when."""
        if (row := self._rows.get(agent)) is None:
            return None
        value = json.loads(row["value"])  # before format 3 it was `true`
        return (value if isinstance(value, dict) else {}) | {"at": row["at"]}

    async def update(self, agent: str, suspended: bool, by: str | None) -> bool:
        """Returns whether this call is the one that made the change."""
        if suspended:
            changed = await self._store.swap(SUSPENSIONS, agent, None, value_row(agent, {"by": by}))
        elif row := await self._store.get(SUSPENSIONS, agent):
            changed = await self._store.swap(SUSPENSIONS, agent, row["value"], None)
        else:
            changed = False
        with suppress(StoreUnavailable):  # the change is made, and the periodic refresh finds it
            await self.refresh()
        await self._cluster.broadcast("suspensions", None)
        return changed

    async def refresh(self) -> None:
        turn = self._started = self._started + 1
        rows = await self._store.newest(SUSPENSIONS, _MAX_SUSPENDED)
        if turn > self._applied:  # a periodic read that began before a change must not undo it
            self._applied, self._rows = turn, {row["id"]: row for row in rows}
            self.agents = set(self._rows)
