"""A task on its way, and the right that an agent has while it works on it."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from agent_reach.gateway.config.loader import Setup
from agent_reach.protocol.envelope import Envelope
from gateway_plugin import RoutingBackend


@dataclass(frozen=True)
class Current:
    """One version of the configuration. A task keeps the one that it began with."""

    setup: Setup
    backend: RoutingBackend | None


Result = tuple[Any, dict[str, Any]]  # an agent's output and metrics
Listener = Callable[[str, dict[str, Any]], None]  # takes a message's type and payload


@dataclass
class Job:
    fields: dict[str, Any]  # the envelope as it was sent
    envelope: Envelope
    current: Current
    caller: "Pass | None" = None  # the agent that asks, if one does
    accepted: float = field(default_factory=time.time)
    attempts: list[dict[str, Any]] = field(default_factory=list)
    source: str | None = None  # the id of the connection that sent it
    size: int = 0  # bytes
    patient_until: float = 0.0  # after a restart, agents get time to connect again
    listeners: dict[str, Listener] = field(default_factory=dict)  # by source

    def report(self, kind: str, payload: dict[str, Any]) -> None:
        for listener in self.listeners.values():
            listener(kind, payload)

    @property
    def trace_id(self) -> str:
        return self.envelope.trace_id

    @property
    def deadline(self) -> float:
        return self.accepted + (self.envelope.task.context.expires_in or float("inf"))

    def limits_s(self, agents_own_ms: float | None = None) -> tuple[float, float]:
        """How long an attempt may take until the agent accepts, and in all."""
        config, route = self.current.setup.config, self.envelope.route
        usual_ms = config.async_timeout_ms if route.mode == "async" else config.timeout_ms
        total_ms = route.timeout_ms or agents_own_ms or max(usual_ms, route.accept_timeout_ms or 0)
        total_s = min(total_ms / 1000, self.deadline - time.time())
        return min(total_s, (route.accept_timeout_ms or total_ms) / 1000), total_s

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
    ended: bool = False
    children: set[asyncio.Future[Any]] = field(default_factory=set)
    tool_ms: float = 0.0

    def end(self) -> None:
        self.ended = True
        for child in self.children:
            child.cancel()


@dataclass(frozen=True)
class Reply:
    agent: str
    output: Any
    metrics: dict[str, Any]
