"""The pieces of an answer, on their way from an agent to a chat client."""

import asyncio
from collections import deque
from typing import Any

from pydantic_core import to_json

from agent_reach.protocol.errors import ReachError

_HIGH_WATER_BYTES = 1 << 16  # an agent that can be paused is paused here
_MAX_BYTES = 8 << 20

Chunk = dict[str, Any]  # the fields of OpenAI's `chat.completion.chunk`


def text_chunk(text: str) -> Chunk:
    return {"choices": [{"index": 0, "delta": {"content": text}, "finish_reason": None}]}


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
