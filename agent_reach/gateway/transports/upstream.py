"""The base of transports to agents whose addresses are configured, with their load balancing."""

import asyncio
import hashlib
import math
import random
import time
from abc import abstractmethod
from collections.abc import AsyncGenerator
from functools import partial

from agent_reach.gateway.auth.suspensions import Suspensions
from agent_reach.gateway.config.schema import AgentConfig, Instance
from agent_reach.gateway.core.errors import DeliveryError
from agent_reach.gateway.core.job import Job, Result
from agent_reach.gateway.storage.base import StateStore
from agent_reach.gateway.telemetry.alerts import alert
from agent_reach.gateway.telemetry.tracing import Span
from agent_reach.gateway.transports.base import Target, Transport
from agent_reach.gateway.transports.json_client import Headers, JsonClient
from agent_reach.protocol.envelope import GATEWAY_HEADER, TOKEN_HEADER

_EJECTION_S = 5.0  # how long an instance that failed is tried last


class UpstreamTransport(Transport):
    def __init__(
        self, client: JsonClient, store: StateStore, suspensions: Suspensions, own_url: str
    ) -> None:
        self._client, self._store = client, store
        self._suspensions, self._own_url = suspensions, own_url
        self._ejected_until: dict[str, float] = {}

    @abstractmethod
    async def send(
        self, job: Job, agent: str, url: str, headers: Headers, timeout_s: float
    ) -> Result:
        """Sends the task to one instance. This class enforces the timeout."""

    async def targets(self, job: Job, agent: str) -> AsyncGenerator[Target, None]:
        if agent in self._suspensions.agents:
            raise DeliveryError("It has been taken out.", "CIRCUIT_BREAKER_OPEN", started=False)
        if job.envelope.route.required_traits:
            raise DeliveryError("A listed agent has no tags.", "TRAIT_MISMATCH", started=False)
        config = job.config.agents[agent]
        for instance in self._ordered(job, config):
            attributes = {"instance": config.instances.index(instance), "cohort": instance.cohort}
            yield Target(agent, partial(self._attempt, job, agent, instance.url), attributes)

    def _ordered(self, job: Job, agent: AgentConfig) -> list[Instance]:
        """Weighted rendezvous hashing moves as few users as possible when weights change."""
        context, now = job.envelope.task.context, time.monotonic()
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
            is_ejected = self._ejected_until.get(instance.url, 0) > now
            return is_ejected, instance.cohort not in cohorts, score

        eligible = (item for item in agent.instances if item.weight or item.cohort in cohorts)
        return sorted(eligible, key=rank)

    async def _attempt(self, job: Job, agent: str, url: str, span: Span, token: str) -> Result:
        # An HTTP agent can accept a task only by answering it, so the accept timeout applies.
        timeout_s, _ = job.timeouts_s(job.config.agents[agent].timeout_ms)
        gateway = (job.config.public_url or self._own_url).rstrip("/")
        headers = span.headers() | {TOKEN_HEADER: token, GATEWAY_HEADER: gateway}
        try:
            async with asyncio.timeout(timeout_s):
                return await self.send(job, agent, url, headers, timeout_s)
        except TimeoutError:
            message = f"It did not answer within {1000 * timeout_s:.0f} ms."
            raise DeliveryError(message, "AGENT_TIMEOUT", started=True) from None
        except DeliveryError as error:
            if error.code == "AGENT_FAILED":
                self._ejected_until[url] = time.monotonic() + _EJECTION_S
                alert(self._store, "agent_unreachable", agent)
            raise
