"""The routing service's HTTP client, whose calls have a deadline."""

import asyncio
import json
import os
import threading
from collections.abc import Collection, Coroutine, Sequence
from concurrent.futures import Future
from dataclasses import asdict
from typing import Any, TypeVar
from urllib.parse import quote

import httpx
from pydantic import TypeAdapter

from router_model import Decision, InputError, RouteRequest
from router_model.agents.capabilities import Capability

_DECISION = TypeAdapter(Decision)
_OTHER_TIMEOUT_S = 5  # for every call but a decision

_Result = TypeVar("_Result")


class RemoteRouter:
    """Calls run on one event loop of their own, which sync and async callers share.

    httpx's timeouts bound each read, not a whole call. Only cancelling a task does that.
    """

    def __init__(self, url: str, timeout_s: float, api_key: str | None) -> None:
        try:
            self._route_url = httpx.URL(f"{url.rstrip('/')}/route")
        except httpx.InvalidURL as error:
            raise InputError(f"{url}: not a valid address ({error}).") from error
        self._timeout_s = timeout_s
        self._headers = {"Content-Type": "application/json"}
        if api_key:
            self._headers["Authorization"] = f"Bearer {api_key}"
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

    async def route(self, request: RouteRequest, trace_id: str) -> Decision:
        async with asyncio.timeout(self._timeout_s):
            body = json.dumps(request.model_dump(exclude_none=True), default=str)
            can_be_header = trace_id.isascii() and trace_id.isprintable()
            headers = {"X-Trace-Id": trace_id.strip()} if can_be_header else {}
            response = await self._client.post(self._route_url, content=body, headers=headers)
        return _DECISION.validate_json(response.raise_for_status().content)

    async def send_feedback(self, body: dict[str, Any]) -> bool:
        url = self._route_url.join("feedback")
        return (await self._client.post(url, json=body, timeout=_OTHER_TIMEOUT_S)).is_success

    async def add_agents(self, files: Sequence[Capability], changed: Collection[str]) -> None:
        """Send the files that have changed, and those that the service lacks."""
        url = self._route_url.join("agents")
        listed = await self._client.get(url, timeout=_OTHER_TIMEOUT_S)
        known = {agent["name"] for agent in listed.raise_for_status().json().get("agents", ())}
        for file in files:
            if file.name in changed or file.name not in known:
                target = f"{url}/{quote(file.name, safe='')}"
                answer = await self._client.put(target, json=asdict(file), timeout=_OTHER_TIMEOUT_S)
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
