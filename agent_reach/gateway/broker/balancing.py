"""Load balancing among connected agents."""

import random
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from agent_reach.gateway.broker.agents import ConnectedAgent
from agent_reach.gateway.core.breaker import out_of_service
from agent_reach.gateway.core.errors import DeliveryError
from agent_reach.protocol.envelope import Strategy

Group = tuple[str, str]  # "name" or "capability", and the name or capability itself
Agents = Sequence[ConnectedAgent]

_SAMPLE_SIZE = 8  # in a large group, the best of so many random agents is nearly the best of all


@dataclass(frozen=True)
class Selector:
    group: Group
    traits: dict[str, Any] | None = None
    strategy: Strategy = "least_load"
    excluded: Collection[str] = ()  # the caller left these out, or they are waiting for this task
    preferred: str | None = None  # the task waits for this agent if it is usable
    avoided: Collection[str] = ()  # these agents are used only if there is no other

    def matches(self, agent: ConnectedAgent) -> bool:
        has_traits = not self.traits or agent.registration.has_traits(self.traits)
        return has_traits and agent.id not in self.excluded


def candidates(selector: Selector, group: Agents, suspended: Collection[str]) -> Agents:
    """Returns the agents that may get the task, now or after a wait, or raises why none may."""

    def is_usable(agent: ConnectedAgent) -> bool:
        return not (agent.breaker.is_open or agent.id in suspended) and selector.matches(agent)

    if len(group) > 2 * _SAMPLE_SIZE and not (selector.preferred or selector.avoided):
        sample = list(filter(is_usable, random.sample(group, _SAMPLE_SIZE)))
        if any(agent.has_capacity and agent.weight for agent in sample):
            return sample
    if not (found := list(filter(is_usable, group))):
        raise _no_agent_error(selector, group, suspended)
    if preferred := [agent for agent in found if agent.id == selector.preferred]:
        return preferred
    found = [agent for agent in found if agent.id not in selector.avoided] or found
    return [agent for agent in found if agent.weight] or found


def pick(agents: Agents, strategy: Strategy) -> ConnectedAgent | None:
    """Returns None if all agents are at their concurrency limit."""
    free = [agent for agent in agents if agent.has_capacity]
    if len(free) > 1 and strategy != "random":
        least = min(loads := list(map(_load, free)))
        free = [agent for agent, load in zip(free, loads, strict=True) if load == least]
    if len(free) > 1:
        return random.choices(free, [agent.weight or 1 for agent in free])[0]
    return free[0] if free else None


def _load(agent: ConnectedAgent) -> float:
    return agent.running / agent.registration.max_concurrency / (agent.weight or 1)


def _no_agent_error(selector: Selector, group: Agents, suspended: Collection[str]) -> DeliveryError:
    kind, name = selector.group
    if matching := list(filter(selector.matches, group)):
        return out_of_service(taken_out=all(agent.id in suspended for agent in matching))
    code, message = "TRAIT_MISMATCH", "No such agent has the required traits."
    if all(agent.id in selector.excluded for agent in group):
        wanted = f'with the capability "{name}"' if kind == "capability" else f'"{name}"'
        code, message = "AGENT_NOT_FOUND", f"There is no agent {wanted}."
    return DeliveryError(message, code, started=False)
