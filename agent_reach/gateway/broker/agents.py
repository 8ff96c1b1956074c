"""A connected agent's registration, load and circuit breaker."""

from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from agent_reach.gateway.config.schema import Weight, as_list
from agent_reach.gateway.core.breaker import CircuitBreaker
from agent_reach.protocol.envelope import Name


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

    @property
    def names(self) -> set[str]:
        return {self.id, self.capability_file["name"]} if self.capability_file else {self.id}

    def has_traits(self, required: dict[str, Any]) -> bool:
        """A list, on either side, matches if any of its entries does."""
        traits = self.endpoint_traits | self.tags
        return all(
            name in traits and any(value in as_list(traits[name]) for value in as_list(wanted))
            for name, wanted in required.items()
        )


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
