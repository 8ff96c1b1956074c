"""What an SDK asks of the gateway over HTTP: tools, other agents, workflows and large data."""

import time
from dataclasses import dataclass
from functools import cache
from ssl import SSLContext
from typing import Any
from urllib.parse import quote

import httpx
from pydantic_core import from_json, to_json

from agent_reach.protocol.envelope import VERSION, as_header, new_id, text_of
from agent_reach.protocol.errors import ReachError
from agent_reach.protocol.frames import MAX_INLINE_BYTES, referred_path

_ROUTED_BY = 2000  # characters at each end of a large text


@cache
def _trusted_certificates() -> SSLContext:
    return httpx.create_ssl_context()  # slow, and a process may hold many agents


def http_client() -> httpx.AsyncClient:
    """The gateway bounds each call. A proxy named in the environment must not see the token."""
    limits = httpx.Limits(max_connections=None, keepalive_expiry=2)
    verify = _trusted_certificates()
    return httpx.AsyncClient(timeout=None, trust_env=False, limits=limits, verify=verify)


@dataclass(frozen=True)
class Door:
    """A gateway's address, and the key or token that opens it."""

    client: httpx.AsyncClient
    url: str | None
    token: str | None

    async def ask(
        self, method: str, path: str, body: bytes | None = None, trace_id: str = ""
    ) -> Any:
        if not self.url:
            raise ReachError("AGENT_FAILED", "This task did not come through a gateway.")
        headers = {"X-Trace-Id": as_header(trace_id)} if trace_id else {}
        headers |= {"Authorization": f"Bearer {self.token}"} if self.token else {}
        try:
            answer = await self.client.request(
                method, self.url + path, content=body, headers=headers
            )
            fields = from_json(answer.content)
        except (httpx.TransportError, ValueError) as error:
            raise ReachError("BROKER_UNREACHABLE", "The gateway gave no answer.") from error
        if answer.is_error:
            raise ReachError(fields["error"]["code"], fields["error"]["message"])
        return fields

    async def small(self, value: Any) -> Any:
        """Large data goes to the object store. Its reference keeps enough text to route by."""
        if len(data := to_json(value, inf_nan_mode="null")) <= MAX_INLINE_BYTES:
            return value
        text = text_of(value)
        ends = text if len(text) < 2 * _ROUTED_BY else f"{text[:_ROUTED_BY]}\n{text[-_ROUTED_BY:]}"
        return await self.ask("POST", "/v1/objects", data) | {"text": ends}

    async def whole(self, value: Any) -> Any:
        return await self.ask("GET", path) if (path := referred_path(value)) else value


class OnBehalf:
    """Calls that an agent makes for its task. They carry the trace and the user's identity."""

    def __init__(self, door: Door, trace_id: str) -> None:
        self.trace_id = trace_id
        self.tool_ms = 0.0
        self._door = door

    async def call_tool(self, name: str, arguments: dict[str, Any] | None = None) -> Any:
        """The tool's result. Raises `ReachError` if the call is refused or fails."""
        start = time.perf_counter()
        try:
            path = f"/v1/tools/{quote(name, safe='')}"
            return await self._post(path, {"arguments": arguments or {}})
        finally:
            self.tool_ms += 1000 * (time.perf_counter() - start)

    async def call_agent(self, name: str | None, given: Any) -> Any:
        """Another agent's output for this input. With no name, the router chooses."""
        given = {"text": given} if isinstance(given, str) else given
        return await self._reach({"target_agent": name}, given)

    async def call_capability(self, capability: str, given: Any) -> Any:
        """The output of any agent that has this capability."""
        return await self._reach({"capability": capability}, given)

    async def _reach(self, route: dict[str, Any], given: Any) -> Any:
        task = {"id": new_id("task"), "input": await self._door.small(given)}
        envelope = {"protocol_version": VERSION, "task": task, "route": route}
        return await self._door.whole(await self._post("/v1/agent/reach", envelope))

    async def _post(self, path: str, body: dict[str, Any]) -> Any:
        return (await self._door.ask("POST", path, to_json(body), self.trace_id))["output"]
