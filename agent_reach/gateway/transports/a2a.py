"""Delivering a task to an A2A agent, version 0.3 or 1.0, over JSON-RPC."""

import asyncio
import json
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from agent_reach.gateway.core.job import Job
from agent_reach.gateway.storage.base import State
from agent_reach.gateway.storage.tables import A2A_TASKS
from agent_reach.gateway.transports.json_client import Courier, NoAnswer, told
from agent_reach.protocol.envelope import new_id, text_of
from agent_reach.protocol.errors import NotMine, ReachError
from router_model import InputError
from router_model.config.files import read_bytes

_CARD_PATH = "/.well-known/agent-card.json"
_CARD_KEPT_S = 60
_LONGEST_PAUSE_S = 2


class A2a:
    def __init__(self, courier: Courier, state: State) -> None:
        self._courier, self._state = courier, state
        self._cards: dict[str, tuple[float, str, bool]] = {}

    async def owner_of(self, job: Job) -> str | None:
        """A message that continues an A2A task belongs to the agent that has that task."""
        if not (task_id := _continued(job)):
            return None
        row = await self._state.get(A2A_TASKS, task_id)
        return row["agent"] if row else None

    async def deliver(self, job: Job, agent: str, card: str, headers: Mapping[str, str]) -> Any:
        try:
            return await self._deliver(job, agent, card, headers)
        except (LookupError, TypeError, AttributeError) as error:
            raise NoAnswer("Its answer is not one of A2A.", may_have_started=True) from error

    async def _deliver(self, job: Job, agent: str, card: str, headers: Mapping[str, str]) -> Any:
        url, old = await self._interface(job, card)

        async def call(method: str, params: dict[str, Any]) -> dict[str, Any]:
            body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
            versioned = {**headers, "A2A-Version": "0.3" if old else "1.0"}
            config = job.current.setup.config
            _, fields = await self._courier.exchange(url, body, versioned, config, "result")
            if fields.get("error"):
                raise ReachError("AGENT_FAILED", told(fields["error"].get("message")))
            result: dict[str, Any] = fields["result"]
            return dict(result.get("task") or result.get("message") or result)

        result = await call(
            "message/send" if old else "SendMessage", {"message": _message(job, old)}
        )
        pause = 0.05
        while _state_of(result) in ("submitted", "working"):
            await asyncio.sleep(pause := min(2 * pause, _LONGEST_PAUSE_S))
            result = await call("tasks/get" if old else "GetTask", {"id": result["id"]})
        if _state_of(result) in ("input_required", "auth_required"):
            row = {"id": str(result["id"]), "at": time.time(), "agent": agent}
            await self._state.put(A2A_TASKS, row)
        return _output(result)

    async def _interface(self, job: Job, card: str) -> tuple[str, bool]:
        """The address, and whether it speaks the older version."""
        if card not in self._cards or self._cards[card][0] < time.monotonic():
            try:
                self._cards[card] = (time.monotonic() + _CARD_KEPT_S, *await self._read(job, card))
            except (
                NoAnswer,
                InputError,
                LookupError,
                TypeError,
                AttributeError,
                ValueError,
            ) as error:
                message = "Its card cannot be read, or offers no JSON-RPC."
                raise NoAnswer(message, may_have_started=False) from error
        return self._cards[card][1:]

    async def _read(self, job: Job, card: str) -> tuple[str, bool]:
        setup = job.current.setup
        if "://" in card:
            url = card if card.endswith(".json") else card.rstrip("/") + _CARD_PATH
            _, fields = await self._courier.exchange(url, None, {}, setup.config)
        else:
            fields = json.loads(read_bytes(Path(setup.located(card)), 1 << 20))
        if "supportedInterfaces" not in fields:
            return fields["url"], True
        offered = [at for at in fields["supportedInterfaces"] if at["protocolBinding"] == "JSONRPC"]
        newest = max(offered, key=lambda at: at.get("protocolVersion", "1"))
        return newest["url"], newest.get("protocolVersion", "1").startswith("0")


def _continued(job: Job) -> str | None:
    task_id = (job.envelope.task.context.model_extra or {}).get("a2a_task_id")
    return task_id if isinstance(task_id, str) else None


def _message(job: Job, old: bool) -> dict[str, Any]:
    given, context = job.envelope.task.input, job.envelope.task.context
    kind, content = ("text", text) if (text := text_of(given)) else ("data", given)
    message = {
        "messageId": new_id("m"),
        "role": "user" if old else "ROLE_USER",
        "parts": [{kind: content} | ({"kind": kind} if old else {})],
        "contextId": context.session_id,
        "taskId": _continued(job),
        "metadata": {"trace_id": job.trace_id, "user_id": context.user_id},
        "kind": "message" if old else None,
    }
    return {name: value for name, value in message.items() if value is not None}


def _state_of(result: dict[str, Any]) -> str | None:
    """None for a plain message."""
    if "status" not in result:
        return None
    return str(result["status"]["state"]).lower().removeprefix("task_state_").replace("-", "_")


def _output(result: dict[str, Any]) -> Any:
    if "$ref" in result:
        return result
    state = _state_of(result)
    said = [result] if state is None else [result["status"].get("message") or {"parts": []}]
    parts = [part for holder in result.get("artifacts") or said for part in holder["parts"]]
    summary = "\n".join(part["text"] for part in parts if "text" in part)
    if state == "rejected":
        raise NotMine
    if state not in (None, "completed", "input_required", "auth_required"):
        raise ReachError("AGENT_FAILED", told(summary))
    task = {"a2a_task_id": result["id"], "a2a_state": state} if state else {}
    return {"summary": summary, "a2a_parts": parts} | task
