"""Connected agents: each one's registration, load and breaker, and the balancing among them."""

import random
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field
from pydantic_core import to_json

from agent_reach.gateway.config.schema import Weight, as_list
from agent_reach.gateway.core.errors import CircuitBreaker, DeliveryError, OutOfService
from agent_reach.protocol.envelope import Name, Strategy, validate
from agent_reach.protocol.errors import ReachError
from router_model import InputError
from router_model.agents.capabilities import capability_from

Group = tuple[str, str]  # "name" or "capability", and the name or capability itself
Agents = Sequence["ConnectedAgent"]

_MAX_BYTES = 1 << 17  # of a registration
_SAMPLE_SIZE = 8  # in a large group, the best of so many random agents is nearly the best of all


class Registration(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    id: Name
    type: str | None = None
    capabilities: Annotated[list[Name], Field(max_length=256)] = []
    tags: dict[str, Any] = {}
    max_concurrency: Annotated[int, Field(ge=0, le=100_000)] = 16
    preferred_weight: Weight = 1
    endpoint_traits: dict[str, Any] = {}
    capability_file: dict[str, Any] | None = None
    # This secret identifies one process, which reclaims its id and tasks with it after a reconnect.
    instance: Name | None = None
    calls_only: bool = False  # it gets no task, by any name

    @property
    def names(self) -> set[str]:
        if self.calls_only:
            return set()
        return {self.id, self.capability_file["name"]} if self.capability_file else {self.id}

    def has_traits(self, required: dict[str, Any]) -> bool:
        """A list, on either side, matches if any of its entries does."""
        traits = self.endpoint_traits | self.tags
        return all(
            name in traits and any(value in as_list(traits[name]) for value in as_list(wanted))
            for name, wanted in required.items()
        )


def parse_registration(fields: dict[str, Any]) -> Registration:
    if len(to_json(fields)) > _MAX_BYTES:
        raise ReachError("INVALID_ENVELOPE", f"A registration may have {_MAX_BYTES >> 10} KB.")
    present = {name: value for name, value in fields.items() if value is not None}
    file = present.pop("capability_file", None)
    registration = validate(Registration, present)
    if file is None:
        return registration
    try:
        declared = capability_from(file, "capability_file", registration.id)
    except InputError as error:
        raise ReachError("INVALID_ENVELOPE", str(error)) from None
    # Only the router's owner may give an agent another's names, and so its requests.
    capability = asdict(replace(declared, aliases=(), replaces=()))
    return registration.model_copy(update={"capability_file": capability})


@dataclass(eq=False)
class ConnectedAgent:
    """Each replica has its own load count and circuit breaker for an agent."""

    registration: Registration
    replica: str
    connection_id: str
    running: int = 0
    breaker: CircuitBreaker = field(default_factory=CircuitBreaker)

    @property
    def id(self) -> str:
        return self.registration.id

    @property
    def weight(self) -> float:
        return self.registration.preferred_weight

    @property
    def has_capacity(self) -> bool:
        return self.running < self.registration.max_concurrency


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
        return OutOfService(taken_out=all(agent.id in suspended for agent in matching))
    code, message = "TRAIT_MISMATCH", "No such agent has the required traits."
    if all(agent.id in selector.excluded for agent in group):
        wanted = f'with the capability "{name}"' if kind == "capability" else f'"{name}"'
        code, message = "AGENT_NOT_FOUND", f"There is no agent {wanted}."
    return DeliveryError(message, code, started=False)
