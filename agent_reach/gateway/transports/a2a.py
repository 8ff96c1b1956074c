"""A2A agents, version 0.3 or 1.0, over JSON-RPC."""

import asyncio
import json
import time
from collections.abc import Awaitable
from contextlib import suppress
from pathlib import Path
from typing import Any

from agent_reach.background import BackgroundJobs
from agent_reach.gateway.core.errors import DeliveryError, rate_limited, sanitize
from agent_reach.gateway.core.job import AgentOutput, Job
from agent_reach.gateway.storage.base import StateStore
from agent_reach.gateway.storage.sessions import Sessions
from agent_reach.gateway.transports.base import Attempt
from agent_reach.gateway.transports.json_client import MALFORMED, JsonClient
from agent_reach.protocol.envelope import new_id, text_of
from agent_reach.protocol.errors import NotMine, ReachError
from router_model import InputError
from router_model.config.files import read_bytes

_CARD_PATH = "/.well-known/agent-card.json"
_CARD_TTL_S = 60
_MAX_POLL_S = 2
_CANCEL_TIMEOUT_S = 5


class A2aClient:
    def __init__(self, client: JsonClient, store: StateStore) -> None:
        self._client, self._sessions = client, Sessions(store)
        self._cards: dict[str, tuple[float, str, bool]] = {}  # each one's expiry and interface
        self._cancellations = BackgroundJobs()

    async def send(self, attempt: Attempt) -> AgentOutput:
        job = attempt.job
        if job.a2a_task_id and not await self._sessions.a2a_agent(job):
            raise ReachError("NOT_FOUND", "No A2A task of this key waits under that a2a_task_id.")
        rpc_url, is_v03 = await self._interface(job, attempt.url)
        headers = attempt.headers | {"A2A-Version": "0.3" if is_v03 else "1.0"}

        async def ask(method: str, params: dict[str, Any]) -> dict[str, Any]:
            body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
            async with self._client.open(rpc_url, body, headers) as response:
                if response.status == 429:
                    raise rate_limited(response.headers, started=True)
                limit = job.config.max_inline_bytes
                fields = await self._client.read(response, limit, ("result", job))
            if fields.get("error"):
                raise ReachError("AGENT_FAILED", sanitize(fields["error"].get("message")))
            result: dict[str, Any] = fields["result"]
            return dict(result.get("task") or result.get("message") or result)

        send, get = ("message/send", "tasks/get") if is_v03 else ("SendMessage", "GetTask")
        try:
            result, delay = await ask(send, {"message": _message(job, is_v03)}), 0.05
            while _state_of(result) in ("submitted", "working"):
                task = {"id": result["id"]}
                try:
                    await asyncio.sleep(delay := min(2 * delay, _MAX_POLL_S))
                    result = await ask(get, task)
                except asyncio.CancelledError:  # hanging up does not stop an A2A task
                    cancel = ask("tasks/cancel" if is_v03 else "CancelTask", task)
                    self._cancellations.start(_try(cancel))
                    raise
            if _state_of(result) in ("input_required", "auth_required"):
                await self._sessions.set_a2a_agent(job, str(result["id"]), attempt.agent)
            return _output(result), {}
        except MALFORMED as error:
            raise DeliveryError("Its answer is not one of A2A.", started=True) from error

    async def _interface(self, job: Job, card: str) -> tuple[str, bool]:
        """Returns the agent's JSON-RPC address, and whether it speaks version 0.3."""
        if card not in self._cards or self._cards[card][0] < time.monotonic():
            try:
                self._cards[card] = (time.monotonic() + _CARD_TTL_S, *await self._read(job, card))
            except (DeliveryError, InputError, ValueError, *MALFORMED) as error:
                message = "Its card cannot be read, or offers no JSON-RPC."
                raise DeliveryError(message, started=False) from error
        return self._cards[card][1:]

    async def _read(self, job: Job, card: str) -> tuple[str, bool]:
        if "://" in card:
            url = card if card.endswith(".json") else card.rstrip("/") + _CARD_PATH
            _, fields = await self._client.request(url, None, {}, job.config.max_inline_bytes)
        else:
            fields = json.loads(read_bytes(Path(job.snapshot.locate(card)), 1 << 20))
        if "supportedInterfaces" not in fields:
            return fields["url"], True
        interfaces = fields["supportedInterfaces"]
        offers = (offer for offer in interfaces if offer["protocolBinding"] == "JSONRPC")
        newest = max(offers, key=lambda offer: offer.get("protocolVersion", "1"))
        return newest["url"], newest.get("protocolVersion", "1").startswith("0")


async def _try(cancel: Awaitable[object]) -> None:
    with suppress(ReachError, TimeoutError, *MALFORMED):
        await asyncio.wait_for(cancel, _CANCEL_TIMEOUT_S)


def _message(job: Job, is_v03: bool) -> dict[str, Any]:
    task = job.task
    kind, content = ("text", text) if (text := text_of(task.input)) else ("data", task.input)
    message = {
        "messageId": new_id("m"),
        "role": "user" if is_v03 else "ROLE_USER",
        "parts": [{kind: content} | ({"kind": kind} if is_v03 else {})],
        "contextId": task.context.session_id,
        "taskId": job.a2a_task_id,
        "metadata": {"trace_id": job.trace_id, "user_id": job.user_id, "routing": job.routing},
        "kind": "message" if is_v03 else None,
    }
    return {name: value for name, value in message.items() if value is not None}


def _state_of(result: dict[str, Any]) -> str | None:
    """A plain message has no state."""
    if "status" not in result:
        return None
    return str(result["status"]["state"]).lower().removeprefix("task_state_").replace("-", "_")


def _output(result: dict[str, Any]) -> Any:
    if "$ref" in result:
        return result
    state = _state_of(result)
    messages = [result] if state is None else [result["status"].get("message") or {"parts": []}]
    parts = [part for holder in result.get("artifacts") or messages for part in holder["parts"]]
    summary = "\n".join(part["text"] for part in parts if "text" in part)
    if state == "rejected":
        raise NotMine
    if state not in (None, "completed", "input_required", "auth_required"):
        raise ReachError("AGENT_FAILED", sanitize(summary))
    task = {"a2a_task_id": result["id"], "a2a_state": state} if state else {}
    return {"summary": summary, "a2a_parts": parts} | task
