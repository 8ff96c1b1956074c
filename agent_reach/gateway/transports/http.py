"""The transport to agents that take protocol 1.0 envelopes over HTTP."""

from typing import Any

import aiohttp

from agent_reach.gateway.core.errors import DeliveryError, parse_agent_error, rate_limited
from agent_reach.gateway.core.job import Job, Result
from agent_reach.gateway.core.stream import text_chunk
from agent_reach.gateway.transports.json_client import is_event_stream
from agent_reach.gateway.transports.upstream import Call, UpstreamTransport
from agent_reach.protocol.envelope import EVENT_STREAM, delta_of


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
