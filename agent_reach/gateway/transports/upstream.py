"""Agents whose addresses are configured: their load balancing, and protocol 1.0 over HTTP."""

import asyncio
import hashlib
import math
import random
from abc import abstractmethod
from collections.abc import AsyncGenerator, Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import aiohttp

from agent_reach.gateway.auth.agents import Suspensions
from agent_reach.gateway.config.schema import AgentConfig, Instance
from agent_reach.gateway.core.completions import Chunk, client_too_slow, text_chunk
from agent_reach.gateway.core.errors import (
    DeliveryError,
    out_of_service,
    parse_agent_error,
    rate_limited,
)
from agent_reach.gateway.core.job import Job, Result, TaskToken
from agent_reach.gateway.storage.base import StateStore
from agent_reach.gateway.telemetry.tracing import Span
from agent_reach.gateway.transports.base import Target, Transport
from agent_reach.gateway.transports.health import UpstreamHealth
from agent_reach.gateway.transports.json_client import Headers, JsonClient, is_event_stream
from agent_reach.protocol.envelope import EVENT_STREAM, GATEWAY_HEADER, TOKEN_HEADER, delta_of
from agent_reach.protocol.errors import ReachError


@dataclass(frozen=True)
class Call:
    """One attempt at one instance."""

    agent: str
    url: str
    headers: Headers
    timeout_s: float
    emit: Callable[[Chunk], Awaitable[None]]  # sends a piece on, and waits for a slow client


class UpstreamTransport(Transport):
    def __init__(
        self,
        client: JsonClient,
        store: StateStore,
        health: UpstreamHealth,
        suspensions: Suspensions,
        own_url: str,
    ) -> None:
        self._client, self._store, self._health = client, store, health
        self._suspensions, self._own_url = suspensions, own_url

    @abstractmethod
    async def send(self, job: Job, call: Call) -> Result:
        """Sends the task to one instance. This class enforces the timeout."""

    async def targets(self, job: Job, agent: str) -> AsyncGenerator[Target, None]:
        if agent in self._suspensions.agents:
            raise out_of_service(taken_out=True)
        if job.envelope.route.required_traits:
            raise DeliveryError("A listed agent has no tags.", "TRAIT_MISMATCH", started=False)
        config = job.config.agents[agent]
        usable = [i for i in self._ordered(job, config) if not self._health.is_open(agent, i.url)]
        if not usable:
            raise out_of_service(taken_out=False)
        for instance in usable:
            attributes = {"instance": config.instances.index(instance), "cohort": instance.cohort}
            yield Target(agent, partial(self._attempt, instance.url), attributes)

    def _ordered(self, job: Job, agent: AgentConfig) -> list[Instance]:
        """Weighted rendezvous hashing moves as few users as possible when weights change."""
        context = job.envelope.task.context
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
            return self._health.is_ejected(instance.url), instance.cohort not in cohorts, score

        eligible = (item for item in agent.instances if item.weight or item.cohort in cohorts)
        return sorted(eligible, key=rank)

    async def _attempt(self, url: str, span: Span, token: TaskToken) -> Result:
        gateway = (token.job.config.public_url or self._own_url).rstrip("/")
        headers = span.headers() | {TOKEN_HEADER: token.secret, GATEWAY_HEADER: gateway}
        try:
            result = await self._send_in_time(token, url, headers)
        except ReachError as error:
            self._health.record_failure(token, url, error)
            raise
        self._health.record_success(token.agent, url)
        return result

    async def _send_in_time(self, token: TaskToken, url: str, headers: Headers) -> Result:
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
                return await self.send(job, Call(agent, url, headers, timeout_s, emit))
        except TimeoutError:
            if is_clients_turn:
                raise client_too_slow() from None
            message = f"It did not answer within {1000 * timeout_s:.0f} ms."
            if job.stream and job.stream.agent:
                message = "It did not go on with its answer in time."
            raise DeliveryError(message, "AGENT_TIMEOUT", started=True) from None


class HttpTransport(UpstreamTransport):
    def serves(self, job: Job, agent: str) -> bool:
        return agent in job.config.agents

    async def send(self, job: Job, call: Call) -> Result:
        """Only a response that plainly states success counts as one."""
        route = (job.fields.get("route") or {}) | {"target_agent": call.agent}
        route = {"timeout_ms": max(1, round(1000 * call.timeout_s))} | route
        body = job.fields | {"route": route, "routing": job.routing}
        accepted = {"Accept": f"application/json, {EVENT_STREAM}"} if job.stream else {}
        async with self._client.open(call.url, body, call.headers | accepted) as response:
            if response.status == 429:  # it may come from a call that the agent has made
                raise rate_limited(response.headers, started=True)
            if is_event_stream(response):
                fields = await self._relay(response, job, call)
            else:
                limit = job.config.max_inline_bytes
                fields = await self._client.read(response, limit, ("output", job))
        status = response.status
        if not (isinstance(fields, dict) and (fields.get("status") or fields.get("error"))):
            raise DeliveryError(f"Its answer, with status {status}, is no envelope.", started=True)
        if status < 300 and fields.get("status") == "succeeded" and not fields.get("error"):
            metrics = fields.get("metrics")
            return fields.get("output"), metrics if isinstance(metrics, dict) else {}
        raise parse_agent_error(fields.get("error") or {"code": fields.get("status")})

    async def _relay(self, response: aiohttp.ClientResponse, job: Job, call: Call) -> Any:
        """Passes on each piece of text, and returns the envelope that follows them."""
        async for event in self._client.events(response, job.config.max_body_bytes):
            if (text := delta_of(event)) is None:
                return event
            if text:
                await call.emit(text_chunk(text))
        raise DeliveryError("Its answer broke off.", started=True)
