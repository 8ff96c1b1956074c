"""What both kinds of agent share: the gateway's HTTP client, a task's calls and its log lines."""

import logging
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from typing import Any
from urllib.parse import quote

import httpx

from agent_reach.protocol.envelope import VERSION, as_header, new_id, text_of
from agent_reach.protocol.errors import ReachError
from agent_reach.protocol.frames import MAX_INLINE_BYTES, reference_path
from agent_reach.protocol.json_codec import encode_json, parse_json

_EXCERPT_CHARS = 2000  # characters at each end of a large text


_ssl_context = cache(httpx.create_ssl_context)  # it is slow, and a process may hold many agents
_trace_id: ContextVar[str | None] = ContextVar("trace_id", default=None)


def http_client() -> httpx.AsyncClient:
    """The gateway bounds each call. A proxy named in the environment must not see the token."""
    limits = httpx.Limits(max_connections=None, keepalive_expiry=2)
    return httpx.AsyncClient(timeout=None, trust_env=False, limits=limits, verify=_ssl_context())


@dataclass(frozen=True)
class GatewayClient:
    """A gateway's address, and the key or token to call it with."""

    http: httpx.AsyncClient
    url: str | None
    token: str | None

    @property
    def headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.token}"} if self.token else {}

    async def request(self, method: str, path: str, body: Any = None, trace_id: str = "") -> Any:
        if not self.url:
            raise ReachError("AGENT_FAILED", "This task did not come through a gateway.")
        url = self.url + path
        headers = self.headers | ({"X-Trace-Id": as_header(trace_id)} if trace_id else {})
        try:
            response = await self.http.request(method, url, content=body, headers=headers)
            fields = parse_json(response.content)
        except (httpx.TransportError, ValueError) as error:
            raise ReachError("BROKER_UNREACHABLE", "The gateway gave no answer.") from error
        if response.is_error:
            raise ReachError(fields["error"]["code"], fields["error"]["message"])
        return fields

    async def offload(self, value: Any) -> Any:
        """Large data goes to the object store. Its reference keeps enough text to route by."""
        if len(data := encode_json(value)) <= MAX_INLINE_BYTES:
            return value
        if len(text := text_of(value)) >= 2 * _EXCERPT_CHARS:
            text = f"{text[:_EXCERPT_CHARS]}\n{text[-_EXCERPT_CHARS:]}"
        return await self.request("POST", "/v1/objects", data) | {"text": text}

    async def resolve(self, value: Any) -> Any:
        return await self.request("GET", path) if (path := reference_path(value)) else value


def gateway_client(broker_url: str | None, token: str | None) -> GatewayClient:
    """The address may be the WebSocket's or the HTTP one. The environment gives the defaults."""
    address = broker_url or os.environ.get("REACH_BROKER_URL") or "ws://127.0.0.1:9001"
    scheme, _, rest = address.rstrip("/").removesuffix("/ws").rpartition("://")
    secure = "s" if scheme in ("wss", "https") else ""
    token = token or os.environ.get("REACH_BROKER_TOKEN")
    return GatewayClient(http_client(), f"http{secure}://{rest}", token)


class TaskContext:
    """An agent's calls for its task, which carry the trace and the user's identity."""

    def __init__(self, gateway: GatewayClient, trace_id: str, routing: Any) -> None:
        self.trace_id = trace_id
        # The router's decision. It has no id and no candidates if the caller named the agent.
        self.routing: dict[str, Any] = routing or {"decision_id": None, "candidates": []}
        self.tool_ms = 0.0
        self._gateway = gateway

    async def call_tool(self, name: str, arguments: dict[str, Any] | None = None) -> Any:
        """Return the tool's result. Raises `ReachError` if the call is denied or fails."""
        start = time.perf_counter()
        try:
            path = f"/v1/tools/{quote(name, safe='')}"
            return await self._post(path, {"arguments": arguments or {}})
        finally:
            self.tool_ms += 1000 * (time.perf_counter() - start)

    async def call_agent(self, name: str | None, given: Any) -> Any:
        """Return another agent's output for this input. With no name, the router chooses."""
        given = {"text": given} if isinstance(given, str) else given
        return await self._reach({"target_agent": name}, given)

    async def call_capability(self, capability: str, given: Any) -> Any:
        """Return the output of any agent that has this capability."""
        return await self._reach({"capability": capability}, given)

    async def _reach(self, route: dict[str, Any], given: Any) -> Any:
        task = {"id": new_id("task"), "input": await self._gateway.offload(given)}
        envelope = {"protocol_version": VERSION, "task": task, "route": route}
        return await self._gateway.resolve(await self._post("/v1/agent/reach", envelope))

    async def _post(self, path: str, body: dict[str, Any]) -> Any:
        response = await self._gateway.request("POST", path, encode_json(body), self.trace_id)
        return response["output"]


@contextmanager
def log_trace_id(trace_id: str) -> Iterator[None]:
    _install_record_factory()
    previous = _trace_id.set(as_header(trace_id))
    try:
        yield
    finally:
        _trace_id.reset(previous)


@cache
def _install_record_factory() -> None:
    """The id goes into the message itself, so that it shows in any log format."""
    default_factory = logging.getLogRecordFactory()

    def tagged(*arguments: Any, **options: Any) -> logging.LogRecord:
        record = default_factory(*arguments, **options)
        if trace_id := _trace_id.get():
            escaped = trace_id.replace("%", "%%") if record.args else trace_id
            record.msg = f"[{escaped}] {record.msg}"
        return record

    logging.setLogRecordFactory(tagged)
