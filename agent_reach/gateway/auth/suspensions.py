"""The agents that an operator has taken out of service."""

from agent_reach.gateway.cluster.base import Cluster
from agent_reach.gateway.storage.base import StateStore
from agent_reach.gateway.storage.tables import SUSPENSIONS, value_row

_MAX_SUSPENDED = 100_000


class Suspensions:
    def __init__(self, store: StateStore, cluster: Cluster) -> None:
        self._store, self._cluster = store, cluster
        self.agents: set[str] = set()
        cluster.handlers["suspensions"] = lambda request: self.refresh()

    async def update(self, agent: str, suspended: bool) -> None:
        if suspended:
            await self._store.put(SUSPENSIONS, value_row(agent, True))
        else:
            await self._store.delete(SUSPENSIONS, {"id": agent})
        await self.refresh()
        await self._cluster.broadcast("suspensions", None)

    async def refresh(self) -> None:
        self.agents = {row["id"] for row in await self._store.newest(SUSPENSIONS, _MAX_SUSPENDED)}
