"""Getting a task to one agent: its instances in turn, each with a token and a time limit."""

import asyncio
import secrets
import time
from typing import Any

from agent_reach.envelope import GATEWAY_HEADER, TOKEN_HEADER
from agent_reach.errors import NotMine, ReachError
from agent_reach.gateway.a2a import A2a
from agent_reach.gateway.config import Instance
from agent_reach.gateway.courier import Courier, NoAnswer, told
from agent_reach.gateway.instances import Balancer
from agent_reach.gateway.job import Job, Pass, Reply
from agent_reach.gateway.spans import Span, Tracer

TOKEN_PREFIX = "task-token-"

_PASSED_ON = ("TOOL_PERMISSION_DENIED", "CALL_PERMISSION_DENIED", "CALL_LOOP")


class Delivery:
    def __init__(self, courier: Courier, a2a: A2a, tracer: Tracer, own_url: str) -> None:
        self.passes: dict[str, Pass] = {}  # by token
        self._courier, self._a2a, self._tracer, self._own_url = courier, a2a, tracer, own_url
        self._balancer = Balancer()

    async def to_agent(self, job: Job, agent: str, parent: Span) -> Reply:
        config, context = job.current.setup.config, job.envelope.task.context
        if agent not in config.agents:
            raise NoAnswer(
                f'There is no agent "{agent}".', may_have_started=False, code="AGENT_NOT_FOUND"
            )
        cohorts = {name for name, users in config.cohorts.items() if context.user_id in users}
        if isinstance(named := (context.model_extra or {}).get("cohort"), str):
            cohorts.add(named)
        user = context.user_id or context.session_id
        *others, last = self._balancer.order(config.agents[agent], user, cohorts)
        for instance in others:
            try:
                return await self._attempt(job, agent, instance, parent)
            except NoAnswer as failure:
                if not may_go_on(job, failure):
                    raise
        return await self._attempt(job, agent, last, parent)

    async def _attempt(self, job: Job, agent: str, instance: Instance, parent: Span) -> Reply:
        attempt: dict[str, Any] = {"agent": agent, "status": "failed", "error": None}
        job.attempts.append(attempt)
        version = job.current.setup.config.agents[agent].instances.index(instance)
        facts = {"agent": agent, "instance": version, "cohort": instance.cohort}
        with self._tracer.span("agent", job.trace_id, parent.id, **facts) as span:
            token, right = TOKEN_PREFIX + secrets.token_urlsafe(24), Pass(job, agent, span.id)
            self.passes[token] = right
            try:
                output, metrics = await self._in_time(
                    right, instance, span.headers() | {TOKEN_HEADER: token}
                )
                attempt["status"] = "succeeded"
            except ReachError as error:
                attempt["error"] = error.to_dict()
                if isinstance(error, NoAnswer) and error.code == "AGENT_FAILED":
                    self._balancer.avoid(instance)
                raise
            finally:
                del self.passes[token]
                right.ended.set()
                for child in right.children:
                    child.cancel()
                attempt.update(instance=version, ms=1000 * (time.time() - span.started))
        measured = {"agent_ms": max(0, attempt["ms"] - right.tool_ms), "tool_ms": right.tool_ms}
        return Reply(agent, output, measured | metrics)

    async def _in_time(
        self, right: Pass, instance: Instance, headers: dict[str, str]
    ) -> tuple[Any, dict[str, Any]]:
        job, config = right.job, right.job.current.setup.config
        own, route = config.agents[right.agent], job.envelope.route
        usual = config.async_timeout_ms if route.mode == "async" else config.timeout_ms
        limit_s = min(
            (route.timeout_ms or own.timeout_ms or usual) / 1000, job.deadline - time.time()
        )
        headers[GATEWAY_HEADER] = (config.public_url or self._own_url).rstrip("/")
        if limit_s <= 0:
            raise NoAnswer("The task has expired.", may_have_started=False, code="AGENT_TIMEOUT")
        try:
            async with asyncio.timeout(limit_s):
                if own.card:
                    return await self._a2a.deliver(job, right.agent, own.card, headers), {}
                sent = (job.fields.get("route") or {}) | {"target_agent": right.agent}
                body = job.fields | {"route": {"timeout_ms": round(1000 * limit_s)} | sent}
                return _read(
                    *await self._courier.exchange(instance.url, body, headers, config, "output")
                )
        except TimeoutError:
            message = f"It did not answer within {1000 * limit_s:.0f} ms."
            raise NoAnswer(message, may_have_started=True, code="AGENT_TIMEOUT") from None


def may_go_on(job: Job, failure: ReachError) -> bool:
    """Whether the task may be delivered once more. A refusal is not for another agent to evade."""
    if failure.code in _PASSED_ON or time.time() >= job.deadline - 0.002:
        return False
    untouched = isinstance(failure, NotMine) or not getattr(failure, "may_have_started", True)
    return untouched or job.envelope.route.idempotent


def _read(status: int, fields: Any) -> tuple[Any, dict[str, Any]]:
    """Only a plain statement of success is one."""
    if not (isinstance(fields, dict) and (fields.get("status") or fields.get("error"))):
        raise NoAnswer(f"Its answer, with status {status}, is no envelope.", may_have_started=True)
    error = fields.get("error")
    if status < 300 and fields.get("status") == "succeeded" and not error:
        metrics = fields.get("metrics")
        return fields.get("output"), metrics if isinstance(metrics, dict) else {}
    details = error if isinstance(error, dict) else {"code": error, "message": error}
    code = str(details.get("code") or details.get("type") or fields.get("status")).upper()
    if code == "NOT_MINE":
        raise NotMine
    raise ReachError(code if code in _PASSED_ON else "AGENT_FAILED", told(details.get("message")))
