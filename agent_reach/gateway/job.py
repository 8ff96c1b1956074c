"""A task on its way, and the right that an agent has while it works on it."""

import asyncio
import time
from dataclasses import dataclass, field
from typing import Any

from agent_reach.envelope import Envelope
from agent_reach.gateway.config_file import Setup
from gateway_plugin import RoutingBackend


@dataclass(frozen=True)
class Current:
    """One version of the configuration. A task keeps the one that it began with."""

    setup: Setup
    backend: RoutingBackend | None


@dataclass
class Job:
    fields: dict[str, Any]  # the envelope as it was sent
    envelope: Envelope
    current: Current
    caller: "Pass | None" = None  # the agent that asks, if one does
    accepted: float = field(default_factory=time.time)
    attempts: list[dict[str, Any]] = field(default_factory=list)

    @property
    def trace_id(self) -> str:
        return self.envelope.trace_id

    @property
    def deadline(self) -> float:
        return self.accepted + (self.envelope.task.context.expires_in or float("inf"))

    @property
    def callers(self) -> list[str]:
        return [*self.caller.job.callers, self.caller.agent] if self.caller else []

    def tool_scopes(self) -> list[frozenset[str]]:
        """An agent that asks another can narrow the tools further, and never widen them."""
        own = self.envelope.tool_scope()
        return (self.caller.job.tool_scopes() if self.caller else []) + (
            [] if own is None else [own]
        )


@dataclass
class Pass:
    """What a token stands for. It ends with the attempt, and so do the tasks that it started."""

    job: Job
    agent: str
    span_id: str
    ended: asyncio.Event = field(default_factory=asyncio.Event)
    children: set[asyncio.Task[Any]] = field(default_factory=set)
    tool_ms: float = 0.0


@dataclass(frozen=True)
class Reply:
    agent: str
    output: Any
    metrics: dict[str, Any]
