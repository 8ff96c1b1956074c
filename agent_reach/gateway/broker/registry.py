"""The connected agents of all replicas, and the tasks that queue for them."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from agent_reach.gateway.broker.agents import Member, Registration
from agent_reach.gateway.broker.balancing import Group, Want, candidates, pick
from agent_reach.gateway.cluster.base import Cluster
from agent_reach.gateway.cluster.replicated_map import Mirror
from agent_reach.gateway.transports.json_client import NoAnswer

Entry = dict[str, Any]  # a connection's id, and its registration


@dataclass(eq=False)
class _Waiter:
    since: float
    takes: Collection[Member]
    # A member whose place it now has, or None: things have changed, so it should look again.
    woken: asyncio.Future[Member | None] = field(default_factory=asyncio.Future)


class Roster:
    def __init__(self, cluster: Cluster, suspended: Callable[[], Collection[str]]) -> None:
        self.members: dict[str, Member] = {}
        self.on_replaced: Callable[[str], None] = lambda connection: None
        self.entries = Mirror(cluster, "agents", self._changed, _is_same_process)
        self._suspended = suspended
        self._groups: dict[Group, list[Member]] = {}
        self._waiting: defaultdict[Group, dict[_Waiter, None]] = defaultdict(dict)  # in order

    def has(self, group: Group) -> bool:
        return group in self._groups

    def names(self) -> list[str]:
        """All that a decision of the router may name."""
        return [name for _, name in self._groups]

    def queued(self, member: Member) -> int:
        return sum(len(self._waiting.get(group, ())) for group in _groups_of(member))

    async def take(
        self, want: Want, wait_s: float, max_queued: int, patient_until: float = 0.0
    ) -> Member:
        """A member with one more task counted, which `release` takes off again."""
        since = time.monotonic()
        while True:
            left = since + wait_s - time.monotonic()
            try:
                found = candidates(want, self._groups.get(want.group, ()), self._suspended())
            except NoAnswer:
                if (left := min(left, patient_until - time.time())) <= 0:
                    raise
                found = []
            if member := pick(found, want.strategy):
                member.running += 1
                return member
            if left <= 0 or len(self._waiting.get(want.group, ())) >= max_queued:
                message = "It had no room in time." if left <= 0 else "Its queue is full."
                raise NoAnswer(message, may_have_started=False, code="AGENT_BUSY")
            if member := await self._wait(want.group, _Waiter(since, found), left):
                return member

    def release(self, member: Member) -> None:
        member.running -= 1
        if not self._waiting or not member.has_room or self.members.get(member.id) is not member:
            return
        if member.is_open or member.id in self._suspended():
            self._look_again(member)
            return
        firsts = [first for group in _groups_of(member) if (first := self._first(group, member))]
        if firsts:
            member.running += 1
            min(firsts, key=lambda waiter: waiter.since).woken.set_result(member)

    @contextmanager
    def occupying(self, member: Member) -> Iterator[None]:
        """Count a task that the agent already has."""
        member.running += 1
        try:
            yield
        finally:
            self.release(member)

    async def arrival(self, agent_id: str, wait_s: float, after: Member | None) -> Member | None:
        """The member with this id, as soon as that is another than `after`."""
        end = time.monotonic() + wait_s
        while self.members.get(agent_id, after) is after:
            if (left := end - time.monotonic()) <= 0:
                return None
            await self._wait(("name", agent_id), _Waiter(end, ()), left)
        return self.members[agent_id]

    def _first(self, group: Group, member: Member) -> _Waiter | None:
        waiters = self._waiting.get(group, ())
        return next((at for at in waiters if member in at.takes and not at.woken.done()), None)

    async def _wait(self, group: Group, waiter: _Waiter, seconds: float) -> Member | None:
        self._waiting[group][waiter] = None
        timer = asyncio.get_running_loop().call_later(seconds, _wake, waiter)
        try:
            return await waiter.woken
        except asyncio.CancelledError:
            with suppress(asyncio.CancelledError):
                if member := waiter.woken.result():  # it got a place in the same moment
                    self.release(member)
            raise
        finally:
            timer.cancel()
            del self._waiting[group][waiter]
            if not self._waiting[group]:
                del self._waiting[group]

    def _look_again(self, member: Member) -> None:
        for group in _groups_of(member):
            for waiter in self._waiting.get(group, ()):
                _wake(waiter)

    def look_again(self) -> None:
        """For what no event announces, such as a breaker that closes."""
        for waiters in self._waiting.values():
            for waiter in waiters:
                _wake(waiter)

    def _changed(self, agent_id: str) -> None:
        before = member = self.members.pop(agent_id, None)
        if member:
            self._look_again(member)
            for group in _groups_of(member):
                self._groups[group].remove(member)
                if not self._groups[group]:
                    del self._groups[group]
        if held := self.entries.get(agent_id):
            replica, entry = held
            registration = Registration.model_validate(entry["registration"])
            if member and member.connection == entry["connection"]:
                member.registration = registration
            else:
                member = Member(registration, replica, entry["connection"])
            self.members[agent_id] = member
            self._look_again(member)
            for group in _groups_of(member):
                self._groups.setdefault(group, []).append(member)
        if before and before is not self.members.get(agent_id):
            self.on_replaced(before.connection)


def _groups_of(member: Member) -> set[Group]:
    said = member.registration
    return {("name", name) for name in said.names} | {
        ("capability", at) for at in said.capabilities
    }


def _wake(waiter: _Waiter) -> None:
    if not waiter.woken.done():
        waiter.woken.set_result(None)


def _is_same_process(held: Entry, claimed: Entry) -> bool:
    instance = held["registration"]["instance"]
    return bool(
        held["connection"] == claimed["connection"]
        or (instance and instance == claimed["registration"]["instance"])
    )
