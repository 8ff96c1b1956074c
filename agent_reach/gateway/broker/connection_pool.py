"""Asking a connected agent, whichever replica it is connected to."""

from collections.abc import Callable
from typing import Any, NamedTuple

from agent_reach.gateway.broker.agents import Member
from agent_reach.gateway.broker.balancing import Want
from agent_reach.gateway.broker.connection import Emit, Outcome, Peer
from agent_reach.gateway.broker.registry import Roster
from agent_reach.gateway.cluster.base import Cluster, Question, ReplicaGone
from agent_reach.gateway.config.schema import Config
from agent_reach.gateway.transports.json_client import NoAnswer


class Ask(NamedTuple):
    key: str
    frame: str
    accept_s: float
    total_s: float
    needs_room: bool


class Switchboard:
    def __init__(self, cluster: Cluster, roster: Roster, config: Callable[[], Config]) -> None:
        self.peers: dict[str, Peer] = {}  # of this replica, by connection
        self._cluster, self._roster, self._config = cluster, roster, config
        cluster.handlers["ask agent"] = self._for_another_replica
        roster.on_replaced = self._close

    def _close(self, connection: str) -> None:
        if peer := self.peers.get(connection):
            peer.close("replaced")

    async def ask(self, member: Member, ask: Ask, emit: Emit = lambda event: None) -> Outcome:
        """Besides a peer's own outcomes, there is "untouched", with a "code" and a "message"."""
        if member.replica == self._cluster.id:
            return await self._here(member.connection, ask, emit)
        try:
            question = [member.id, member.connection, *ask]
            outcome: Outcome = await self._cluster.ask(member.replica, "ask agent", question, emit)
        except ReplicaGone as gone:
            return {"kind": "dropped", "may_return": True, "unsent": not gone.may_have_heard}
        return outcome

    async def _here(self, connection: str, ask: Ask, emit: Emit) -> Outcome:
        if (peer := self.peers.get(connection)) is None or peer.closed.done():
            return {"kind": "dropped", "may_return": True, "unsent": True}
        return await peer.ask(ask.key, ask.frame, ask.accept_s, ask.total_s, emit)

    async def _for_another_replica(self, question: Question) -> dict[str, Any]:
        """Only the agent's own replica sees all its tasks, so its limit is kept here."""
        agent_id, connection, *fields = question.payload
        ask = Ask(*fields)
        if not ask.needs_room:
            return await self._here(connection, ask, question.emit)
        want = Want(("name", agent_id), preferred=agent_id)
        try:
            member = await self._roster.take(want, ask.accept_s, self._config().max_queued)
        except NoAnswer as refusal:
            return {"kind": "untouched", **refusal.to_dict()}
        try:
            return await self._here(connection, ask, question.emit)
        finally:
            self._roster.release(member)
