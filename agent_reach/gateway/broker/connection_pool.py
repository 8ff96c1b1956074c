"""Requests to a connected agent, whichever replica holds its connection."""

import asyncio
from typing import Literal

from agent_reach.gateway.broker.agents import ConnectedAgent, Selector
from agent_reach.gateway.broker.connection import BROKER, Connection, Emit, Outcome, Request
from agent_reach.gateway.broker.registry import AgentRegistry
from agent_reach.gateway.cluster.base import Cluster, ReplicaGone, RpcRequest
from agent_reach.gateway.config.loader import WatchedConfig
from agent_reach.gateway.core.background import BackgroundJobs
from agent_reach.gateway.core.errors import DeliveryError
from agent_reach.protocol.frames import encode_call

MAX_RECONNECT_S = 35  # a little longer than an SDK's longest reconnect delay


class ConnectionPool:
    def __init__(self, cluster: Cluster, registry: AgentRegistry, watched: WatchedConfig) -> None:
        self.connections: dict[str, Connection] = {}  # this replica's, by id
        self._cluster, self.registry, self._watched = cluster, registry, watched
        self._undelivered_stops = BackgroundJobs()
        cluster.handlers |= {"ask agent": self._serve_replica, "tell": self._serve_tell}
        registry.on_replaced = self._close

    async def heartbeat(self) -> None:
        await asyncio.sleep(self._watched.value.config.heartbeat_ms / 1000)
        frame = encode_call("PING", BROKER, {})
        for connection in self.connections.values():
            connection.ping(frame)

    async def request(self, agent: ConnectedAgent, request: Request, emit: Emit) -> Outcome:
        if agent.replica == self._cluster.id:
            return await self._request_local(agent.connection_id, request, emit)
        try:
            payload = [agent.id, agent.connection_id, *request]
            outcome: Outcome = await self._cluster.call(agent.replica, "ask agent", payload, emit)
        except ReplicaGone as gone:
            return {"kind": "dropped", "may_return": True, "unsent": not gone.may_have_arrived}
        return outcome

    def stop(self, agent: ConnectedAgent, task_id: str) -> None:
        """Tells the agent's process to stop a task, now or when it has connected again."""
        instance, current = agent.registration.instance, self.registry.agents.get(agent.id)
        if current is None and instance:
            self._undelivered_stops.start(self._stop_on_return(agent, task_id))
        elif current and current.registration.instance == instance:
            self.tell(current, "stop", task_id)

    def tell(self, agent: ConnectedAgent, method: Literal["stop", "accept"], task_id: str) -> None:
        """Calls this method of the agent's `Connection`."""
        if agent.replica == self._cluster.id:
            self._tell_local(agent.connection_id, method, task_id)
        else:
            self._cluster.notify(agent.replica, "tell", [agent.connection_id, method, task_id])

    async def _stop_on_return(self, agent: ConnectedAgent, task_id: str) -> None:
        if await self.registry.wait_for_agent(agent.id, MAX_RECONNECT_S):
            self.stop(agent, task_id)

    async def _serve_tell(self, call: RpcRequest) -> None:
        self._tell_local(*call.payload)

    def _tell_local(self, connection_id: str, method: str, task_id: str) -> None:
        if connection := self.connections.get(connection_id):
            getattr(connection, method)(task_id)

    def _close(self, connection_id: str) -> None:
        if connection := self.connections.get(connection_id):
            connection.close("replaced")

    async def _request_local(self, connection_id: str, request: Request, emit: Emit) -> Outcome:
        if (connection := self.connections.get(connection_id)) is None or connection.closed.done():
            return {"kind": "dropped", "may_return": True, "unsent": True}
        return await connection.request(request, emit)

    async def _serve_replica(self, call: RpcRequest) -> Outcome:
        """Only an agent's own replica sees all its tasks, so the concurrency limit is held here."""
        agent_id, connection_id, *fields = call.payload
        request, max_queued = Request(*fields), self._watched.value.config.max_queued
        if not request.needs_slot:
            return await self._request_local(connection_id, request, call.emit)
        selector = Selector(("name", agent_id), preferred=agent_id)
        try:
            agent = await self.registry.acquire(selector, request.accept_s, max_queued)
        except DeliveryError as error:
            return {"kind": "untouched", **error.to_dict()}
        with self.registry.releasing(agent):
            return await self._request_local(connection_id, request, call.emit)
