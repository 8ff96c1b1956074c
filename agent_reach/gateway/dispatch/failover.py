"""The agents that a task is offered to, one after another, until one of them succeeds."""

from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing
from dataclasses import dataclass
from typing import Literal

from agent_reach.gateway.core.job import Job, Reply
from agent_reach.gateway.dispatch.delivery import Delivery, may_retry
from agent_reach.gateway.dispatch.routing import default_agents
from agent_reach.gateway.telemetry.tracing import Span, Tracer
from agent_reach.protocol.errors import NotMine, ReachError
from router_model.schema.decision import Verdict

Source = Literal["chosen", "next_candidate", "fallback_agents", "default"]


@dataclass(frozen=True)
class Answer:
    agent: str  # the name that the router knows. The reply may name an instance
    source: Source
    reply: Reply


class Failover:
    """One task's way through the chosen agent, its `fallback_agents` and the default agent.

    After NOT_MINE, the router's next candidate comes first.
    """

    def __init__(
        self, job: Job, delivery: Delivery, tracer: Tracer, span: Span, verdict: Verdict | None
    ) -> None:
        self.verdict = verdict
        self._job, self._delivery, self._tracer, self._span = job, delivery, tracer, span
        self._errors: dict[str, ReachError] = {}  # by agent, in the order of the attempts

    async def run(
        self, first: str | None, route: Callable[[], Awaitable[Verdict | None]], *, is_routed: bool
    ) -> Answer:
        """`route` asks the router, for a task that had no need of it before NOT_MINE."""
        async with aclosing(self._agents(first, is_routed=is_routed)) as agents:
            async for agent, source in agents:
                if agent in self._errors:
                    continue
                if answer := await self._offer(agent, source):
                    return answer
                while isinstance(self._errors[agent], NotMine):
                    self.verdict = self.verdict or await route()
                    if (candidate := self._next_candidate()) is None:
                        break
                    if answer := await self._offer(agent := candidate, "next_candidate"):
                        return answer
        raise self._failure()

    async def _agents(
        self, first: str | None, *, is_routed: bool
    ) -> AsyncGenerator[tuple[str, Source], None]:
        """A caller that names its agent gets no other than those that it names."""
        if first:
            yield first, "chosen"
        for agent in self._job.envelope.route.fallback_agents:
            yield agent, "fallback_agents"
        if first and is_routed:
            for agent in await default_agents(self._job):
                yield agent, "default"

    def _next_candidate(self) -> str | None:
        ranked = (option.agent for option in self.verdict.candidates) if self.verdict else ()
        return next((name for name in ranked if name not in self._errors), None)

    async def _offer(self, agent: str, source: Source) -> Answer | None:
        """Returns None if the agent fails and another may follow."""
        if self._errors:
            previous, error = next(reversed(self._errors.items()))
            why = {"agent": agent, "source": source, "after": previous, "cause": error.message}
            with self._tracer.span("fallback", self._job, self._span.id, **why):
                pass
        try:
            return Answer(agent, source, await self._delivery.deliver(self._job, agent, self._span))
        except ReachError as error:
            self._errors[agent] = error
            if not may_retry(self._job, error):
                raise self._failure() from None
            return None

    def _failure(self) -> ReachError:
        """An agent's failure tells the caller more than a fallback agent's absence does."""
        failure = ReachError("AGENT_NOT_FOUND", "No agent takes this request.")
        for agent, error in self._errors.items():
            if error.code not in ("AGENT_NOT_FOUND", "NOT_MINE"):
                failure = ReachError(error.code, f'"{agent}": {error.message}', error.output)
            elif failure.code == "AGENT_NOT_FOUND":
                prefix = f'"{agent}": ' if isinstance(error, NotMine) else ""
                failure = ReachError(failure.code, prefix + error.message)
        return failure
