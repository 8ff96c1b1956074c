"""Which of the connected agents gets a task."""

import random
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from agent_reach.gateway.broker.agents import Member
from agent_reach.gateway.transports.json_client import NoAnswer
from agent_reach.protocol.envelope import Strategy

Group = tuple[str, str]  # "name" or "capability", and which

_SAMPLE = 8  # of a large group. The least loaded of so many is nearly as good as of all.


@dataclass(frozen=True)
class Want:
    group: Group
    traits: dict[str, Any] | None = None
    strategy: Strategy = "least_load"
    barred: Collection[str] = ()  # those that are waiting for this task
    preferred: str | None = None  # is waited for, if it can take the task at all
    avoided: Collection[str] = ()  # unless there is no other

    def fits(self, member: Member) -> bool:
        return member.id not in self.barred and (
            not self.traits or member.registration.has_traits(self.traits)
        )


def candidates(want: Want, group: Sequence[Member], suspended: Collection[str]) -> list[Member]:
    """Those that may get the task, now or after a wait. With none, the error says why."""

    def usable(members: Sequence[Member]) -> list[Member]:
        return [at for at in members if not (at.is_open or at.id in suspended) and want.fits(at)]

    if len(group) > 2 * _SAMPLE and not (want.preferred or want.avoided):
        sample = usable(random.sample(group, _SAMPLE))
        if any(member.has_room and member.registration.preferred_weight for member in sample):
            return sample
    if not (found := usable(group)):
        raise _why_none(want, [member for member in group if member.id not in want.barred])
    if want.preferred and (preferred := [at for at in found if at.id == want.preferred]):
        return preferred
    found = [member for member in found if member.id not in want.avoided] or found
    return [member for member in found if member.registration.preferred_weight] or found


def pick(members: Sequence[Member], strategy: Strategy) -> Member | None:
    """None if all are full."""
    free = [member for member in members if member.has_room]
    if len(free) > 1 and strategy != "random":
        loads = [at.running / at.registration.max_concurrency / _weight(at) for at in free]
        least = min(loads)
        free = [member for member, load in zip(free, loads, strict=True) if load == least]
    if len(free) > 1:
        return random.choices(free, list(map(_weight, free)))[0]
    return free[0] if free else None


def _weight(member: Member) -> float:
    return member.registration.preferred_weight or 1


def _why_none(want: Want, group: Sequence[Member]) -> NoAnswer:
    kind, name = want.group
    code, message = "CIRCUIT_BREAKER_OPEN", "It has failed repeatedly, or has been taken out."
    if not group:
        wanted = f'with the capability "{name}"' if kind == "capability" else f'"{name}"'
        code, message = "AGENT_NOT_FOUND", f"There is no agent {wanted}."
    elif not any(map(want.fits, group)):
        code, message = "TRAIT_MISMATCH", "No such agent has the required traits."
    return NoAnswer(message, may_have_started=False, code=code)
