"""Agents whose addresses are configured: their load balancing, and protocol 1.0 over HTTP."""

import asyncio
import hashlib
import math
import random
from collections.abc import AsyncGenerator, AsyncIterator
from functools import partial
from typing import Any

from agent_reach.gateway.auth.agents import Suspensions
from agent_reach.gateway.config.schema import AgentConfig, Instance
from agent_reach.gateway.core.completions import Chunk, chunk_of, client_too_slow
from agent_reach.gateway.core.errors import (
    DeliveryError,
    OutOfService,
    parse_agent_error,
    rate_limited,
)
from agent_reach.gateway.core.job import AgentOutput, Job, TaskToken
from agent_reach.gateway.storage.base import StateStore
from agent_reach.gateway.telemetry.tracing import Span
from agent_reach.gateway.transports.a2a import A2aClient
from agent_reach.gateway.transports.base import Attempt, Target, Transport
from agent_reach.gateway.transports.health import UpstreamHealth
from agent_reach.gateway.transports.json_client import Headers, JsonClient
from agent_reach.gateway.transports.openai import send_chat
from agent_reach.protocol.envelope import EVENT_STREAM, GATEWAY_HEADER, TOKEN_HEADER, delta_of
from agent_reach.protocol.errors import ReachError


class UpstreamTransport(Transport):
    def __init__(
        self, client: JsonClient, store: StateStore, suspensions: Suspensions, own_url: str
    ) -> None:
        self.health = UpstreamHealth(store)
        self._client, self._suspensions, self._own_url = client, suspensions, own_url
        self._a2a = A2aClient(client, store)

    def serves(self, job: Job, agent: str) -> bool:
        return agent in job.config.agents

    async def targets(self, job: Job, agent: str) -> AsyncGenerator[Target, None]:
        if agent in self._suspensions.agents:
            raise OutOfService(taken_out=True)
        if job.route.required_traits:
            raise DeliveryError("A listed agent has no tags.", "TRAIT_MISMATCH", started=False)
        config = job.config.agents[agent]
        usable = [i for i in self._ordered(job, config) if not self.health.is_open(agent, i.url)]
        if not usable:
            raise OutOfService(taken_out=False)
        for instance in usable:
            attributes = {"instance": config.instances.index(instance), "cohort": instance.cohort}
            yield Target(agent, partial(self._attempt, instance.url), attributes)

    def _ordered(self, job: Job, agent: AgentConfig) -> list[Instance]:
        """Weighted rendezvous hashing moves as few users as possible when weights change."""
        context = job.task.context
        user = context.user_id or context.session_id
        cohorts = {name for name, users in job.config.cohorts.items() if context.user_id in users}
        if isinstance(requested := (context.model_extra or {}).get("cohort"), str):
            cohorts.add(requested)

        def rank(instance: Instance) -> tuple[bool, bool, float]:
            if agent.balance == "hash" and user is not None:
                digest = hashlib.blake2b(f"{instance.url} {user}".encode(), digest_size=6).digest()
                draw = int.from_bytes(digest) / 2**48
            else:
                draw = random.random()
            score = -math.log1p(-draw) / (instance.weight or 1)
            return self.health.is_ejected(instance.url), instance.cohort not in cohorts, score

        eligible = (item for item in agent.instances if item.weight or item.cohort in cohorts)
        return sorted(eligible, key=rank)

    async def _attempt(self, url: str, span: Span, token: TaskToken) -> AgentOutput:
        gateway = (token.job.config.public_url or self._own_url).rstrip("/")
        headers = span.headers() | {TOKEN_HEADER: token.secret, GATEWAY_HEADER: gateway}
        try:
            result = await self._send_in_time(token, url, headers)
        except ReachError as error:
            self.health.record_failure(token, url, error)
            raise
        self.health.record_success(token.agent, url)
        return result

    async def _send_in_time(self, token: TaskToken, url: str, headers: Headers) -> AgentOutput:
        """An HTTP agent can accept a task only by answering it, so the accept timeout applies."""
        job, agent = token.job, token.agent
        timeout_s, total_s = job.timeouts_s(job.config.agents[agent].timeout_ms)
        now = asyncio.get_running_loop().time
        end, is_clients_turn = now() + total_s, False

        async def emit(chunk: Chunk) -> None:
            nonlocal is_clients_turn
            if job.stream and not timeout.expired():
                job.stream.write(agent, chunk)
                timeout.reschedule(min(now() + timeout_s, end))
                is_clients_turn = True
                await job.stream.drain()
                is_clients_turn = False
                timeout.reschedule(min(now() + timeout_s, end))

        try:
            async with asyncio.timeout(timeout_s) as timeout:
                token.accept = lambda: None if timeout.expired() else timeout.reschedule(end)
                return await self._send(Attempt(job, agent, url, headers, timeout_s, emit))
        except TimeoutError:
            if is_clients_turn:
                raise client_too_slow() from None
            message = f"It did not answer within {1000 * timeout_s:.0f} ms."
            if job.stream and job.stream.agent:
                message = "It did not go on with its answer in time."
            raise DeliveryError(message, "AGENT_TIMEOUT", started=True) from None

    async def _send(self, attempt: Attempt) -> AgentOutput:
        agent = attempt.job.config.agents[attempt.agent]
        if agent.card:
            return await self._a2a.send(attempt)
        send = send_chat if agent.protocol == "openai" else _send_envelope
        return await send(self._client, attempt)


async def _send_envelope(client: JsonClient, attempt: Attempt) -> AgentOutput:
    """Only a response that plainly states success counts as one."""
    job = attempt.job
    route = (job.fields.get("route") or {}) | {"target_agent": attempt.agent}
    route = {"timeout_ms": max(1, round(1000 * attempt.timeout_s))} | route
    body = job.fields | {"route": route, "routing": job.routing}
    accepted = {"Accept": f"application/json, {EVENT_STREAM}"} if job.stream else {}
    async with client.open(attempt.url, body, attempt.headers | accepted) as response:
        if response.status == 429:  # it may come from a call that the agent has made
            raise rate_limited(response.headers, started=True)
        if response.content_type == EVENT_STREAM:
            fields = await _relay(client.events(response, job.config.max_body_bytes), attempt)
        else:
            limit = job.config.max_inline_bytes
            fields = await client.read(response, limit, ("output", job))
    status = response.status
    if not (isinstance(fields, dict) and (fields.get("status") or fields.get("error"))):
        raise DeliveryError(f"Its answer, with status {status}, is no envelope.", started=True)
    if status < 300 and fields.get("status") == "succeeded" and not fields.get("error"):
        metrics = fields.get("metrics")
        return fields.get("output"), metrics if isinstance(metrics, dict) else {}
    raise parse_agent_error(fields.get("error") or {"code": fields.get("status")})


async def _relay(events: AsyncIterator[Any], attempt: Attempt) -> Any:
    """Passes on each piece of text, and returns the envelope that follows them."""
    async for event in events:
        if (text := delta_of(event)) is None:
            return event
        if text:
            await attempt.emit(chunk_of({"content": text}))
    raise DeliveryError("Its answer broke off.", started=True)
