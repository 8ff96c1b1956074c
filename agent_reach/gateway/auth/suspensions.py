"""What an operator is told of, and the agents that an operator has taken out."""

from agent_reach.gateway.cluster.base import Cluster, Question
from agent_reach.gateway.storage.base import State
from agent_reach.gateway.storage.tables import ALERTS, SUSPENSIONS, note

_MAX_SUSPENDED = 100_000


class Oversight:
    def __init__(self, state: State, cluster: Cluster) -> None:
        self._state, self._cluster = state, cluster
        self.suspended: set[str] = set()
        cluster.handlers["suspensions"] = self.refresh

    def alert(self, kind: str, subject: str = "") -> None:
        """Only the latest of each kind and subject is kept, so a storm stays a line."""
        self._state.put_later(ALERTS, note(f"{kind} {subject}", {"kind": kind, "subject": subject}))

    async def set_suspended(self, agent: str, suspended: bool) -> None:
        if suspended:
            await self._state.put(SUSPENSIONS, note(agent, True))
        else:
            await self._state.delete(SUSPENSIONS, {"id": agent})
        await self.refresh()
        await self._cluster.ask_others("suspensions", None)

    async def refresh(self, question: Question | None = None) -> None:
        self.suspended = {
            row["id"] for row in await self._state.newest(SUSPENSIONS, _MAX_SUSPENDED)
        }
