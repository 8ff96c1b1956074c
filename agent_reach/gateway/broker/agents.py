"""A connected agent: what it says of itself, and how it has been doing."""

import time
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from agent_reach.gateway.config.schema import Breaker, Weight, listed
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
    # A secret of one process. With it, that process gets its id and its tasks back after a break.
    instance: Name | None = None

    @property
    def names(self) -> set[str]:
        return {self.id, self.capability_file["name"]} if self.capability_file else {self.id}

    def has_traits(self, required: dict[str, Any]) -> bool:
        """A list, on either side, stands for any of its entries."""
        own = self.endpoint_traits | self.tags
        return all(
            name in own and any(value in listed(own[name]) for value in listed(wanted))
            for name, wanted in required.items()
        )


@dataclass(eq=False)
class Member:
    """The counts are this replica's own."""

    registration: Registration
    replica: str
    connection: str
    running: int = 0
    failures: int = 0  # in a row
    open_until: float = 0.0

    @property
    def id(self) -> str:
        return self.registration.id

    @property
    def has_room(self) -> bool:
        return self.running < self.registration.max_concurrency

    @property
    def is_open(self) -> bool:
        """Its circuit breaker. Once that has closed again, one more failure opens it."""
        return self.open_until > time.monotonic()

    def count(self, succeeded: bool, breaker: Breaker) -> bool:
        """Says whether this opened the breaker."""
        self.failures = 0 if succeeded else self.failures + 1
        if opens := self.failures >= breaker.failures and not self.is_open:
            self.open_until = time.monotonic() + breaker.open_ms / 1000
        return opens
