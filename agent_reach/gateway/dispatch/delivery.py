"""The delivery of a task to one agent: retries, failover between instances, and task tokens."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import aclosing
from typing import Any

from agent_reach.gateway.auth.agents import TaskTokens
from agent_reach.gateway.core.errors import FINAL_CODES, DeliveryError
from agent_reach.gateway.core.job import Job, Reply, TaskToken
from agent_reach.gateway.telemetry.tracing import Span
from agent_reach.gateway.transports.base import Target, Transport
from agent_reach.protocol.envelope import RetryPolicy
from agent_reach.protocol.errors import NotMine, ReachError

_NO_RETRIES = RetryPolicy()


class _Unanswered:
    """The target that may still be working on the task.

    It is left to work while a retry may yet collect its result, and is then told to stop.
    """

    def __init__(self) -> None:
        self.target: Target | None = None

    def move_to(self, target: Target | None) -> None:
        if self.target and (target is None or target.agent != self.target.agent):
            self.target.stop()
        self.target = target


class Delivery:
    """This is the only caller of the transports."""

    def __init__(self, transports: Sequence[Transport], tokens: TaskTokens) -> None:
        self._transports, self._tokens = transports, tokens

    def discovered(self) -> list[str]:
        return [name for transport in self._transports for name in transport.discovered()]

    async def deliver(self, job: Job, agent: str, parent: Span) -> Reply:
        """A failure that the agent itself reports is final, and is not retried."""
        policy, unanswered = job.route.retry_policy or _NO_RETRIES, _Unanswered()
        try:
            for retry in range(policy.max_retries):
                try:
                    return await self._try_targets(job, agent, parent, unanswered)
                except DeliveryError as error:
                    delay_s = policy.delay_s(retry)
                    if not may_retry(job, error) or time.time() + delay_s >= job.deadline:
                        raise
                    await asyncio.sleep(delay_s)
            return await self._try_targets(job, agent, parent, unanswered)
        finally:
            unanswered.move_to(None)

    async def _try_targets(
        self, job: Job, agent: str, parent: Span, unanswered: _Unanswered
    ) -> Reply:
        transport = next(option for option in self._transports if option.serves(job, agent))
        async with aclosing(transport.targets(job, agent)) as targets:
            try:
                _check_deliverable(job, agent)
                target = await anext(targets)
            except ReachError as error:
                job.skipped.append({"agent": agent, "error": error.to_dict()})
                with parent.child("skipped", agent=agent):
                    raise
            while True:
                try:
                    return await self._attempt(job, target, parent, unanswered)
                except DeliveryError as error:
                    if not (may_retry(job, error) and (following := await anext(targets, None))):
                        raise
                    target = following

    async def _attempt(
        self, job: Job, target: Target, parent: Span, unanswered: _Unanswered
    ) -> Reply:
        agent, labels = target.agent, target.attributes
        attempt: dict[str, Any] = {"agent": agent, "status": "failed", "error": None}
        job.attempts.append(attempt)
        unanswered.move_to(target)
        with parent.child("agent", agent=agent, **labels) as span:
            try:
                with self._tokens.issue(token := TaskToken(job, agent, span.id)):
                    output, metrics = await target.send(span, token)
                attempt["status"], unanswered.target = "succeeded", None
            except ReachError as error:
                attempt["error"] = error.to_dict()
                if not isinstance(error, DeliveryError):
                    unanswered.target = None
                raise
            finally:
                elapsed_ms = 1000 * (time.time() - span.started)
                attempt.update(instance=labels.get("instance"), ms=elapsed_ms)
        measured = {"agent_ms": max(0, elapsed_ms - token.tool_ms), "tool_ms": token.tool_ms}
        return Reply(agent, output, measured | metrics)


def _check_deliverable(job: Job, agent: str) -> None:
    if job.has_expired:
        raise DeliveryError("The task has expired.", "AGENT_TIMEOUT", started=False)
    if not job.envelope.allows(agent):
        message = f'The request\'s "agents" or "exclude" leaves out "{agent}".'
        raise DeliveryError(message, "AGENT_NOT_FOUND", started=False)


def may_retry(job: Job, error: ReachError) -> bool:
    """Returns whether the task may be delivered once more after this error."""
    if error.code in FINAL_CODES or job.has_expired:
        return False
    if job.stream and job.stream.agent:  # the client has a part of this agent's answer
        return False
    never_started = isinstance(error, NotMine) or not getattr(error, "started", True)
    return never_started or job.route.idempotent
