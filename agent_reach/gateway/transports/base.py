"""The one interface through which the dispatcher reaches agents."""

from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from agent_reach.gateway.core.completions import Chunk
from agent_reach.gateway.core.job import AgentOutput, Job, TaskToken
from agent_reach.gateway.telemetry.tracing import Span


@dataclass(frozen=True)
class Target:
    """One instance of an agent, ready for one attempt."""

    agent: str
    send: Callable[[Span, TaskToken], Awaitable[AgentOutput]]
    attributes: dict[str, Any]  # for the attempt's span
    stop: Callable[[], None] = lambda: None  # tells it to stop, where hanging up does not


@dataclass(frozen=True)
class Attempt:
    """One attempt at one instance of a configured agent, in any protocol."""

    job: Job
    agent: str
    url: str
    headers: dict[str, str]
    timeout_s: float
    emit: Callable[[Chunk], Awaitable[None]]  # sends a piece on, and waits for a slow client


class Transport(ABC):
    """A transport finds instances and speaks their protocol. The dispatcher retries and records."""

    @abstractmethod
    def serves(self, job: Job, agent: str) -> bool:
        """Returns whether this transport is the one that reaches the agent."""

    @abstractmethod
    def targets(self, job: Job, agent: str) -> AsyncGenerator[Target, None]:
        """Yields the instances to try, in order. With none, it raises `DeliveryError`."""

    def discovered(self) -> list[str]:
        """Returns the names that it reaches although the configuration does not list them."""
        return []
