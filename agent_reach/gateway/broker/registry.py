"""The connected agents of all replicas, and the tasks that queue for them."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from agent_reach.background import settle
from agent_reach.gateway.auth.agents import Suspensions
from agent_reach.gateway.broker.agents import (
    Agents,
    ConnectedAgent,
    Group,
    Registration,
    Selector,
    candidates,
    pick,
)
from agent_reach.gateway.cluster.base import Cluster
from agent_reach.gateway.cluster.replicated_map import ReplicatedMap
from agent_reach.gateway.core.errors import DeliveryError

Entry = dict[str, Any]  # a connection's id, and its registration


@dataclass(eq=False)
class _Waiter:
    since: float
    candidates: Agents
    # The result is an agent whose slot the waiter now holds, or None if it should select again.
    woken: asyncio.Future[ConnectedAgent | None] = field(default_factory=asyncio.Future)


class AgentRegistry:
    def __init__(
        self, cluster: Cluster, suspensions: Suspensions, on_replaced: Callable[[str], None]
    ) -> None:
        """`on_replaced` gets the id of a connection that is no longer its agent's."""
        self.agents: dict[str, ConnectedAgent] = {}
        self.entries = ReplicatedMap(cluster, "agents", self._on_change, _is_same_process)
        self._suspensions, self._on_replaced = suspensions, on_replaced
        self._groups: dict[Group, list[ConnectedAgent]] = {}
        self._waiting: defaultdict[Group, dict[_Waiter, None]] = defaultdict(dict)  # FIFO

    def members(self, group: Group) -> Agents:
        return self._groups.get(group, ())

    def names(self) -> list[str]:
        """Returns every name and capability that the router may choose."""
        return [name for _, name in self._groups]

    def queued(self, agent: ConnectedAgent) -> int:
        return sum(len(self._waiting.get(group, ())) for group in _groups_of(agent))

    async def acquire(
        self, selector: Selector, wait_s: float, max_queued: int, reconnect_deadline: float = 0.0
    ) -> ConnectedAgent:
        """Returns an agent with one of its slots taken. The caller must release that slot."""
        since, group = time.monotonic(), selector.group
        while True:
            left = since + wait_s - time.monotonic()
            try:
                found = candidates(selector, self.members(group), self._suspensions.agents)
            except DeliveryError:
                if (left := min(left, reconnect_deadline - time.time())) <= 0:
                    raise
                found = []
            if agent := pick(found, selector.strategy):
                agent.running += 1
                return agent
            if left <= 0 or len(self._waiting.get(group, ())) >= max_queued:
                message = "It had no room in time." if left <= 0 else "Its queue is full."
                raise DeliveryError(message, "AGENT_BUSY", started=False)
            if agent := await self._wait(group, _Waiter(since, found), left):
                return agent

    def release(self, agent: ConnectedAgent) -> None:
        agent.running -= 1
        if not self._waiting or not agent.has_capacity or self.agents.get(agent.id) is not agent:
            return
        if agent.breaker.is_open or agent.id in self._suspensions.agents:
            self._wake_waiters(agent)
            return
        firsts = (self._first_waiter(group, agent) for group in _groups_of(agent))
        if waiters := list(filter(None, firsts)):
            agent.running += 1
            min(waiters, key=lambda waiter: waiter.since).woken.set_result(agent)

    @contextmanager
    def releasing(self, agent: ConnectedAgent) -> Iterator[ConnectedAgent]:
        """Releases one of the agent's slots when the block ends."""
        try:
            yield agent
        finally:
            self.release(agent)

    async def wait_for_agent(
        self, agent_id: str, wait_s: float, after: ConnectedAgent | None = None
    ) -> ConnectedAgent | None:
        """Waits until an agent other than `after` has this id. Returns None on a timeout."""
        end = time.monotonic() + wait_s
        while self.agents.get(agent_id, after) is after:
            if (left := end - time.monotonic()) <= 0:
                return None
            await self._wait(("name", agent_id), _Waiter(end, ()), left)
        return self.agents[agent_id]

    def _first_waiter(self, group: Group, agent: ConnectedAgent) -> _Waiter | None:
        waiters = (waiter for waiter in self._waiting.get(group, ()) if not waiter.woken.done())
        return next((waiter for waiter in waiters if agent in waiter.candidates), None)

    async def _wait(self, group: Group, waiter: _Waiter, seconds: float) -> ConnectedAgent | None:
        self._waiting[group][waiter] = None
        timer = asyncio.get_running_loop().call_later(seconds, settle, waiter.woken, None)
        try:
            return await waiter.woken
        except asyncio.CancelledError:
            with suppress(asyncio.CancelledError):
                if agent := waiter.woken.result():  # it got a slot just as it was cancelled
                    self.release(agent)
            raise
        finally:
            timer.cancel()
            del self._waiting[group][waiter]
            if not self._waiting[group]:
                del self._waiting[group]

    def _wake_waiters(self, agent: ConnectedAgent) -> None:
        for group in {("name", agent.id), *_groups_of(agent)}:
            for waiter in self._waiting.get(group, ()):
                settle(waiter.woken, None)

    def wake_all(self) -> None:
        """Waiters must also notice changes that raise no event, such as a breaker that closes."""
        for waiters in self._waiting.values():
            for waiter in waiters:
                settle(waiter.woken, None)

    def _on_change(self, agent_id: str) -> None:
        before = agent = self.agents.pop(agent_id, None)
        if agent:
            self._wake_waiters(agent)
            for group in _groups_of(agent):
                self._groups[group].remove(agent)
                if not self._groups[group]:
                    del self._groups[group]
        if found := self.entries.get(agent_id):
            replica, entry = found
            registration = Registration.model_validate(entry["registration"])
            if agent and agent.connection_id == entry["connection"]:
                agent.registration = registration
            else:
                agent = ConnectedAgent(registration, replica, entry["connection"])
            self.agents[agent_id] = agent
            self._wake_waiters(agent)
            for group in _groups_of(agent):
                self._groups.setdefault(group, []).append(agent)
        if before and before is not self.agents.get(agent_id):
            self._on_replaced(before.connection_id)


def _groups_of(agent: ConnectedAgent) -> set[Group]:
    by_name = {("name", name) for name in agent.registration.names}
    return by_name | {("capability", name) for name in agent.registration.capabilities}


def _is_same_process(current: Entry, claimed: Entry) -> bool:
    instance = current["registration"]["instance"]
    same_instance = instance and instance == claimed["registration"]["instance"]
    return bool(same_instance or current["connection"] == claimed["connection"])
