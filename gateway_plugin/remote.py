"""The routing service's HTTP client, whose calls have a deadline."""

import asyncio
import json
import math
import os
import threading
import time
from collections.abc import Collection, Coroutine, Sequence
from concurrent.futures import Future
from dataclasses import asdict
from typing import Any, TypeVar
from urllib.parse import quote

import httpx
from pydantic import BaseModel, TypeAdapter

from router_model import Decision, InputError, RouteRequest
from router_model.agents.capabilities import Capability
from router_model.schema.message import speaks

_DECISION = TypeAdapter(Decision)
_OTHER_TIMEOUT_S = 5  # for every call but a decision
_DEFAULT_TTL_S = 5
_LABELLED = {"text", "messages", "session_id", "current_agent", "context", "user_id"}

_Result = TypeVar("_Result")


class SoftLimit(float):
    """Milliseconds for the service's own work. Its language model's time comes on top."""


class _Agents(BaseModel):
    default_agent: str | None


class RemoteRouter:
    """Calls run on one event loop of their own, which sync and async callers share.

    httpx's timeouts bound each read, not a whole call. Only cancelling a task does that.
    """

    def __init__(self, url: str, timeout_ms: float, api_key: str | None) -> None:
        try:
            self._route_url = httpx.URL(f"{url.rstrip('/')}/route")
        except httpx.InvalidURL as error:
            raise InputError(f"{url}: not a valid address ({error}).") from error
        self._timeout_s, self._is_soft = timeout_ms / 1000, isinstance(timeout_ms, SoftLimit)
        self._headers = {"Content-Type": "application/json"}
        if api_key:
            self._headers["Authorization"] = f"Bearer {api_key}"
        self._default: str | None = None
        self._default_until = 0.0
        self._lock = threading.Lock()
        self._start()

    def _start(self) -> None:
        self._pid: int | None = os.getpid()
        # Requests are private, so a proxy named in the environment does not get to see them.
        self._client = httpx.AsyncClient(
            headers=self._headers, timeout=None, transport=httpx.AsyncHTTPTransport()
        )
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def submit(self, call: Coroutine[Any, Any, _Result]) -> Future[_Result]:
        """Run one of the coroutines below, all of which need this object's event loop."""
        with self._lock:
            if self._pid != os.getpid():  # closed, or forked: a thread does not survive a fork
                self._start()
            return asyncio.run_coroutine_threadsafe(call, self._loop)

    async def route(self, request: RouteRequest, trace_id: str, timeout_ms: float) -> Decision:
        """Under a soft limit, a service that must ask its language model first answers 202."""
        own_limit_s = math.inf if self._is_soft else self._timeout_s
        deadline = time.monotonic() + min(timeout_ms / 1000, own_limit_s)
        body = json.dumps(_fields_of(request), default=str)

        async def post(timeout_s: float, *, defers: bool) -> httpx.Response:
            headers = {"X-Reach-Defer-Llm": "1"} if defers else {}
            if trace_id.isascii() and trace_id.isprintable():
                headers["X-Trace-Id"] = trace_id.strip()
            if (left_s := max(0, deadline - time.monotonic())) < math.inf:
                headers["X-Reach-Timeout-Ms"] = f"{left_s * 1000:.0f}"
            async with asyncio.timeout(min(timeout_s, left_s)):
                return await self._client.post(self._route_url, content=body, headers=headers)

        response = await post(self._timeout_s, defers=self._is_soft)
        if response.status_code == httpx.codes.ACCEPTED:
            llm_s = int(response.headers.get("x-reach-llm-timeout-ms", 0)) / 1000
            response = await post(self._timeout_s + llm_s, defers=False)
        return _DECISION.validate_json(response.raise_for_status().content)

    async def send_feedback(
        self, about: str | RouteRequest, agent: str, labelled_by: str | None
    ) -> bool:
        label = {"decision_id": about} if isinstance(about, str) else _fields_of(about, _LABELLED)
        label |= {"agent": agent} | ({"labelled_by": labelled_by} if labelled_by else {})
        url, body = self._route_url.join("feedback"), json.dumps(label, default=str)
        try:
            return (await self._client.post(url, content=body, timeout=_OTHER_TIMEOUT_S)).is_success
        except (httpx.HTTPError, OSError):
            return False

    async def default_agent(self) -> str | None:
        """The answer is reused for a few seconds, since it comes with the list of all agents."""
        if time.monotonic() >= self._default_until:
            async with asyncio.timeout(self._timeout_s):
                listed = await self._client.get(self._route_url.join("agents"))
            agents = _Agents.model_validate_json(listed.raise_for_status().content)
            self._default = agents.default_agent
            self._default_until = time.monotonic() + _DEFAULT_TTL_S
        return self._default

    async def add_agents(self, files: Sequence[Capability], changed: Collection[str]) -> None:
        """Send the files that have changed, and those that the service lacks."""
        url = self._route_url.join("agents")
        listed = await self._client.get(url, timeout=_OTHER_TIMEOUT_S)
        known = {agent["name"] for agent in listed.raise_for_status().json().get("agents", ())}
        answers = [
            await self._client.put(
                f"{url}/{quote(file.name, safe='')}", json=asdict(file), timeout=_OTHER_TIMEOUT_S
            )
            for file in files
            if file.name in changed or file.name not in known
        ]
        for answer in answers:  # only now, so that one refused file holds up no other
            answer.raise_for_status()

    def close(self) -> None:
        with self._lock:
            if self._pid != os.getpid():
                return
            self._pid = None
            asyncio.run_coroutine_threadsafe(self._finish(), self._loop).result()
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    async def _finish(self) -> None:
        running = asyncio.all_tasks() - {asyncio.current_task()}
        await asyncio.gather(*running, return_exceptions=True)
        await self._client.aclose()


def _fields_of(request: RouteRequest, names: set[str] | None = None) -> dict[str, Any]:
    """System prompts and tool results are never read and often fill a body: leave them out."""
    fields = request.model_dump(include=names, exclude_none=True)
    for message in fields.get("messages", ()):
        if not speaks(message["role"]):
            message.pop("content", None)
    return fields
