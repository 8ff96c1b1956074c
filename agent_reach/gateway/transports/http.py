"""The transport to agents that take protocol 1.0 envelopes over HTTP."""

from agent_reach.gateway.core.errors import DeliveryError, parse_agent_error
from agent_reach.gateway.core.job import Job, Result
from agent_reach.gateway.transports.json_client import Headers
from agent_reach.gateway.transports.upstream import UpstreamTransport


class HttpTransport(UpstreamTransport):
    def serves(self, job: Job, agent: str) -> bool:
        return agent in job.config.agents

    async def send(
        self, job: Job, agent: str, url: str, headers: Headers, timeout_s: float
    ) -> Result:
        """Only a response that plainly states success counts as one."""
        route = (job.fields.get("route") or {}) | {"target_agent": agent}
        body = job.fields | {"route": {"timeout_ms": max(1, round(1000 * timeout_s))} | route}
        status, fields = await self._client.request(url, body, headers, job.config, "output")
        if not (isinstance(fields, dict) and (fields.get("status") or fields.get("error"))):
            raise DeliveryError(f"Its answer, with status {status}, is no envelope.", started=True)
        if status < 300 and fields.get("status") == "succeeded" and not fields.get("error"):
            metrics = fields.get("metrics")
            return fields.get("output"), metrics if isinstance(metrics, dict) else {}
        raise parse_agent_error(fields.get("error") or {"code": fields.get("status")})
