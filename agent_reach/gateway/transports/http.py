"""One attempt at an agent that is listed with an address: an envelope, or an A2A message."""

import asyncio
from typing import Any

from agent_reach.gateway.config.schema import Instance
from agent_reach.gateway.core.job import Job, Result
from agent_reach.gateway.telemetry.tracing import Span
from agent_reach.gateway.transports.a2a import A2a
from agent_reach.gateway.transports.json_client import Courier, NoAnswer, agents_error
from agent_reach.protocol.envelope import GATEWAY_HEADER, TOKEN_HEADER


class Posting:
    def __init__(self, courier: Courier, a2a: A2a, own_url: str) -> None:
        self._courier, self._a2a, self._own_url = courier, a2a, own_url

    async def send(
        self, job: Job, agent: str, instance: Instance, span: Span, token: str
    ) -> Result:
        config = job.current.setup.config
        own = config.agents[agent]
        limit_s, _ = job.limits_s(own.timeout_ms)  # its answer is its only way to accept
        gateway = (config.public_url or self._own_url).rstrip("/")
        headers = span.headers() | {TOKEN_HEADER: token, GATEWAY_HEADER: gateway}
        try:
            async with asyncio.timeout(limit_s):
                if own.card:
                    return await self._a2a.deliver(job, agent, own.card, headers), {}
                sent = (job.fields.get("route") or {}) | {"target_agent": agent}
                body = job.fields | {"route": {"timeout_ms": max(1, round(1000 * limit_s))} | sent}
                return _read(
                    *await self._courier.exchange(instance.url, body, headers, config, "output")
                )
        except TimeoutError:
            message = f"It did not answer within {1000 * limit_s:.0f} ms."
            raise NoAnswer(message, may_have_started=True, code="AGENT_TIMEOUT") from None


def _read(status: int, fields: Any) -> Result:
    """Only a plain statement of success is one."""
    if not (isinstance(fields, dict) and (fields.get("status") or fields.get("error"))):
        raise NoAnswer(f"Its answer, with status {status}, is no envelope.", may_have_started=True)
    if status < 300 and fields.get("status") == "succeeded" and not fields.get("error"):
        metrics = fields.get("metrics")
        return fields.get("output"), metrics if isinstance(metrics, dict) else {}
    raise agents_error(fields.get("error") or {"code": fields.get("status")})
