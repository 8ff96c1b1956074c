"""The broker registers agents, and carries requests to them on whichever replica has them."""

import asyncio
import time
from contextlib import ExitStack
from fnmatch import fnmatchcase
from typing import Any, Literal

from agent_reach.background import BackgroundJobs
from agent_reach.gateway.auth.agents import Suspensions, id_patterns_for
from agent_reach.gateway.broker.agents import ConnectedAgent, Registration, Selector
from agent_reach.gateway.broker.connection import BROKER, Emit, Outcome, PeerConnection, PeerRequest
from agent_reach.gateway.broker.registry import AgentRegistry, Entry
from agent_reach.gateway.cluster.base import Cluster, ReplicaGone
from agent_reach.gateway.config.loader import WatchedConfig
from agent_reach.gateway.core.errors import DeliveryError
from agent_reach.protocol.errors import ReachError
from agent_reach.protocol.frames import encode_call

MAX_RECONNECT_S = 35  # a little longer than an SDK's longest reconnect delay
_SYNC_S = 10  # a routing service with no store loses added agents when it restarts


class Broker:
    def __init__(self, cluster: Cluster, suspensions: Suspensions, watched: WatchedConfig) -> None:
        self.connections: dict[str, PeerConnection] = {}  # this replica's, by id
        self.registry = AgentRegistry(cluster, suspensions, on_replaced=self._close)
        self._cluster, self._watched = cluster, watched
        self._undelivered_stops = BackgroundJobs()
        self._last_sync: tuple[object, ...] = ()
        cluster.handlers.update(request=self._request, tell=self._tell)

    async def register(self, registration: Registration, entry: Entry, key: str) -> bool:
        """Returns whether the router has taken the agent's capability file."""
        self._check(registration, key, entry)
        backend, file = self._watched.value.backend, registration.capability_file
        routable = bool(backend and file and await backend.aadd_agents([file]))
        if not await self.registry.entries.claim(registration.id, entry):
            raise _id_taken(registration.id)
        return routable

    def _check(self, registration: Registration, key: str, entry: Entry) -> None:
        config = self._watched.value.config
        allowed = id_patterns_for(key, config)
        for name in registration.names:
            reserved = [pattern for pattern in config.agent_keys if fnmatchcase(name, pattern)]
            if (allowed or reserved) and not set(allowed) & set(reserved):
                raise ReachError("FORBIDDEN", f'This key may not be the agent "{name}".')
            is_another_agent = name != registration.id and name in self.registry.agents
            if name in config.agents or name == BROKER or is_another_agent:
                raise _id_taken(name)
        if not self.registry.entries.may_claim(registration.id, entry):
            raise _id_taken(registration.id)

    async def sync_router(self) -> None:
        """Resends every connected agent's capability file, in case the router has lost them."""
        backend = self._watched.value.backend
        declared = (agent.registration.capability_file for agent in self.registry.agents.values())
        files = {file["name"]: file for file in declared if file}
        state = (backend, files, time.monotonic() // _SYNC_S)
        if backend and files and state != self._last_sync:
            self._last_sync = state
            await backend.aadd_agents(list(files.values()))

    async def heartbeat(self) -> None:
        await asyncio.sleep(self._watched.value.config.heartbeat_ms / 1000)
        frame = encode_call("PING", BROKER, {})
        for connection in self.connections.values():
            connection.ping(frame)

    async def request(self, agent: ConnectedAgent, request: PeerRequest, emit: Emit) -> Outcome:
        """The caller has taken one of the agent's slots, but only in its own replica's count."""
        if agent.replica == self._cluster.id:
            request = request._replace(needs_slot=False)
        try:
            outcome: Outcome = await self._cluster.call(
                agent.replica, "request", agent.id, agent.connection_id, request, on_event=emit
            )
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
        """Calls this method of the agent's `PeerConnection`."""
        self._cluster.notify(agent.replica, "tell", agent.connection_id, method, task_id)

    async def _stop_on_return(self, agent: ConnectedAgent, task_id: str) -> None:
        if await self.registry.wait_for_agent(agent.id, MAX_RECONNECT_S):
            self.stop(agent, task_id)

    def _tell(self, connection_id: str, method: str, task_id: str) -> None:
        if connection := self.connections.get(connection_id):
            getattr(connection, method)(task_id)

    def _close(self, connection_id: str) -> None:
        if connection := self.connections.get(connection_id):
            connection.close("replaced")

    async def _request(self, agent_id: str, connection_id: str, fields: Any, emit: Emit) -> Outcome:
        """Only an agent's own replica sees all its tasks, so it enforces the concurrency limit."""
        request, max_queued = PeerRequest(*fields), self._watched.value.config.max_queued
        with ExitStack() as slot:
            if request.needs_slot:
                selector = Selector(("name", agent_id), preferred=agent_id)
                try:
                    agent = await self.registry.acquire(selector, request.accept_s, max_queued)
                except DeliveryError as error:
                    return {"kind": "untouched", **error.to_dict()}
                slot.callback(self.registry.release, agent)
            if (connection := self.connections.get(connection_id)) and not connection.closed.done():
                return await connection.request(request, emit)
        return {"kind": "dropped", "may_return": True, "unsent": True}


def _id_taken(name: str) -> ReachError:
    return ReachError("AGENT_ID_TAKEN", f'Another agent is "{name}". Choose another id.')
