"""Getting a task to one agent over either transport: retries, instances, and a token for each."""

import asyncio
import time
from functools import partial
from typing import Any

from agent_reach.gateway.auth.suspensions import Oversight
from agent_reach.gateway.auth.task_tokens import Passes
from agent_reach.gateway.broker.balancing import Group
from agent_reach.gateway.broker.registry import Roster
from agent_reach.gateway.core.job import Job, Pass, Reply
from agent_reach.gateway.telemetry.tracing import Span, Tracer
from agent_reach.gateway.transports.balancing import Balancer
from agent_reach.gateway.transports.http import Posting
from agent_reach.gateway.transports.json_client import DENIALS, NoAnswer
from agent_reach.gateway.transports.websocket import Handover, Send
from agent_reach.protocol.envelope import RetryPolicy
from agent_reach.protocol.errors import NotMine, ReachError

_NO_RETRIES = RetryPolicy()


class Delivery:
    def __init__(
        self,
        posting: Posting,
        handover: Handover,
        roster: Roster,
        passes: Passes,
        tracer: Tracer,
        oversight: Oversight,
    ) -> None:
        self._posting, self._handover, self._roster = posting, handover, roster
        self._passes, self._tracer, self._oversight = passes, tracer, oversight
        self._balancer = Balancer()

    async def to_agent(self, job: Job, agent: str, parent: Span) -> Reply:
        """An agent's own failure is an answer, and is not retried."""
        policy = job.envelope.route.retry_policy or _NO_RETRIES
        for retry in range(policy.max_retries):
            try:
                return await self._once(job, agent, parent)
            except NoAnswer as failure:
                pause_s = policy.pause_s(retry)
                if not may_go_on(job, failure) or time.time() + pause_s >= job.deadline:
                    raise
                await asyncio.sleep(pause_s)
        return await self._once(job, agent, parent)

    async def _once(self, job: Job, agent: str, parent: Span) -> Reply:
        if time.time() >= job.deadline:
            raise NoAnswer("The task has expired.", may_have_started=False, code="AGENT_TIMEOUT")
        if group := self._connected_group(job, agent):
            return await self._handover.to_group(
                job, group, partial(self._attempt, job, parent, {})
            )
        if agent in self._oversight.suspended:
            code = "CIRCUIT_BREAKER_OPEN"
            raise NoAnswer("It has been taken out.", may_have_started=False, code=code)
        if job.envelope.route.required_traits:
            code = "TRAIT_MISMATCH"
            raise NoAnswer("A listed agent has no tags.", may_have_started=False, code=code)
        return await self._to_instances(job, agent, parent)

    def _connected_group(self, job: Job, agent: str) -> Group | None:
        """None for an agent of the configuration."""
        route, is_listed = job.envelope.route, agent in job.current.setup.config.agents
        offering, named = ("capability", agent), ("name", agent)
        if agent == route.capability:
            return None if is_listed and not self._roster.has(offering) else offering
        if is_listed:
            return None
        # A name that the router chose may be a capability. One that the caller gave is not.
        given = agent == route.target_agent or agent in route.fallback_agents
        return named if given or self._roster.has(named) else offering

    async def _to_instances(self, job: Job, agent: str, parent: Span) -> Reply:
        config, context = job.current.setup.config, job.envelope.task.context
        cohorts = {name for name, users in config.cohorts.items() if context.user_id in users}
        if isinstance(named := (context.model_extra or {}).get("cohort"), str):
            cohorts.add(named)
        own = config.agents[agent]
        instances = self._balancer.order(own, context.user_id or context.session_id, cohorts)
        while True:
            instance = instances.pop(0)
            facts = {"instance": own.instances.index(instance), "cohort": instance.cohort}
            send = partial(self._posting.send, job, agent, instance)
            try:
                return await self._attempt(job, parent, facts, agent, send)
            except NoAnswer as failure:
                if failure.code == "AGENT_FAILED":
                    self._balancer.avoid(instance)
                    self._oversight.alert("agent_unreachable", agent)
                if not (instances and may_go_on(job, failure)):
                    raise

    async def _attempt(
        self, job: Job, parent: Span, facts: dict[str, Any], agent: str, send: Send
    ) -> Reply:
        attempt: dict[str, Any] = {"agent": agent, "status": "failed", "error": None}
        job.attempts.append(attempt)
        with self._tracer.span("agent", job.trace_id, parent.id, agent=agent, **facts) as span:
            try:
                with self._passes.issued(right := Pass(job, agent, span.id)) as token:
                    output, metrics = await send(span, token)
                attempt["status"] = "succeeded"
            except ReachError as error:
                attempt["error"] = error.to_dict()
                raise
            finally:
                attempt.update(
                    instance=facts.get("instance"), ms=1000 * (time.time() - span.started)
                )
        measured = {"agent_ms": max(0, attempt["ms"] - right.tool_ms), "tool_ms": right.tool_ms}
        return Reply(agent, output, measured | metrics)


def may_go_on(job: Job, failure: ReachError) -> bool:
    """Whether the task may be delivered once more."""
    if failure.code in DENIALS or time.time() >= job.deadline - 0.002:
        return False
    untouched = isinstance(failure, NotMine) or not getattr(failure, "may_have_started", True)
    return untouched or job.envelope.route.idempotent
