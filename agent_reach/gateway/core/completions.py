"""OpenAI's chat completion: as any agent's output, and as chunks on their way to a client."""

import asyncio
import json
from collections import deque
from typing import Any

from pydantic_core import to_json

from agent_reach.protocol.errors import ReachError

CHAT_TYPE = "chat_completion"  # the type of a task whose input is a chat request

_TEXT_FIELDS = ("summary", "text", "content")
_HIGH_WATER_BYTES = 1 << 16  # an agent that can be paused is paused here
_MAX_BYTES = 8 << 20

Completion = dict[str, Any]
Chunk = dict[str, Any]  # the fields of OpenAI's `chat.completion.chunk`


def completion_of(output: Any) -> Completion:
    """An output is a completion, a text, an object with a text or `tool_calls`, or other JSON."""
    fields = output if isinstance(output, dict) else {"text": output}
    choices = fields.get("choices")
    if choices and isinstance(choices, list) and all(map(_is_choice, choices)):
        return {name: value for name, value in fields.items() if name != "summary"}
    text = next((fields[name] for name in _TEXT_FIELDS if isinstance(fields.get(name), str)), None)
    if calls := _objects(fields.get("tool_calls")):
        return completion_with({"content": text, "tool_calls": calls}, "tool_calls")
    if text is None:
        text = "" if output is None else json.dumps(output, ensure_ascii=False)
    return completion_with({"content": text}, "stop")


def tool_calls_of(output: Any) -> list[dict[str, Any]]:
    """Takes an agent's output, or an assistant's message."""
    if not (isinstance(output, dict) and output.keys() & {"choices", "tool_calls"}):
        return []
    return _objects(completion_of(output)["choices"][0]["message"].get("tool_calls"))


def as_chunk(completion: Completion, *, text_was_sent: bool) -> Chunk:
    """Returns one chunk with all that the client still lacks of the completion."""
    choices = []
    for index, choice in enumerate(completion["choices"]):
        delta = {name: value for name, value in choice["message"].items() if value is not None}
        if text_was_sent:
            delta.pop("content", None)
            delta.pop("role", None)
        if calls := _objects(delta.get("tool_calls")):
            delta["tool_calls"] = [call | {"index": number} for number, call in enumerate(calls)]
        reason = choice.get("finish_reason") or "stop"
        choices.append({"index": index, "delta": delta, "finish_reason": reason})
    return {"choices": choices}


def completion_with(message: dict[str, Any], reason: str) -> Completion:
    choice = {"index": 0, "message": {"role": "assistant"} | message, "finish_reason": reason}
    return {"choices": [choice]}


def _is_choice(value: Any) -> bool:
    return isinstance(value, dict) and isinstance(value.get("message"), dict)


def _objects(value: Any) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def chunk_of(delta: dict[str, str], finish_reason: str | None = None) -> Chunk:
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}


class Stream:
    """One agent writes, and one client reads."""

    def __init__(self) -> None:
        # The agent whose pieces these are. Once there is one, no other may take the task.
        self.agent: str | None = None
        self._chunks: deque[tuple[Chunk, int]] = deque()
        self._bytes = 0
        self._closed = self._overflowed = False
        self._readable, self._writable = asyncio.Event(), asyncio.Event()

    def write(self, agent: str, chunk: Chunk) -> None:
        """Never waits. If the client falls too far behind, its next read fails."""
        self.agent = agent
        self._overflowed |= self._bytes > _MAX_BYTES
        if not self._overflowed:
            self._chunks.append((chunk, size := len(to_json(chunk))))
            self._bytes += size
        self._readable.set()

    async def drain(self) -> None:
        """Waits while the client is behind."""
        while self._bytes > _HIGH_WATER_BYTES:
            self._writable.clear()
            await self._writable.wait()

    def close(self) -> None:
        self._closed = True
        self._readable.set()

    async def read(self) -> list[Chunk]:
        """Waits for pieces, and returns all that there are. At the end there are none."""
        while not (self._chunks or self._closed):
            self._readable.clear()
            await self._readable.wait()
        if self._overflowed:
            raise client_too_slow()
        chunks, self._chunks, self._bytes = self._chunks, deque(), 0
        self._writable.set()
        return [chunk for chunk, _ in chunks]


def client_too_slow() -> ReachError:
    return ReachError("TASK_CANCELLED", "The client did not read the answer in time.")
