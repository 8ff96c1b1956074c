"""Decoding a request's body without holding up other requests."""

import asyncio
import gc
from typing import Any

from fastapi import Request

from agent_reach.protocol.errors import ReachError
from agent_reach.protocol.json_codec import decode_json
from router_model.schema.json_body import MAX_VALUES, has_too_many_values
from server_platform.limits import LARGE_BODY

MAX_SMALL_BODY = 1 << 16  # of a grant, an approval or a label

# A pause is many short sleeps, since hashing the task and sending it on use up the first few.
_SLEEP_S, _BYTES_PER_SLEEP = 0.005, 1 << 19
_COLLECT_AFTER_BYTES = 64 << 20


class LargeBodyGate:
    """Large bodies go one by one, with pauses that leave the event loop to small requests."""

    def __init__(self) -> None:
        self._turn = asyncio.Lock()
        self._uncollected = 0

    async def decode(self, body: bytearray) -> Any:
        await self._turn.acquire()
        try:
            if has_too_many_values(body.decode("latin-1")):
                message = f"The body holds more than {MAX_VALUES:,} JSON values."
                raise ReachError("INVALID_ENVELOPE", message)
            return decode_json(body)
        finally:
            self._collect_garbage(len(body))
            self._release_after(1 + len(body) // _BYTES_PER_SLEEP)

    def _release_after(self, sleeps: int) -> None:
        if sleeps:
            asyncio.get_running_loop().call_later(_SLEEP_S, self._release_after, sleeps - 1)
        else:
            self._turn.release()

    def _collect_garbage(self, size: int) -> None:
        """A failed task stays in its traceback's cycle, and the collector counts only objects."""
        self._uncollected += size
        if self._uncollected > _COLLECT_AFTER_BYTES:
            self._uncollected = 0
            gc.collect()


async def decode_body(request: Request, body: bytearray) -> Any:
    if len(body) <= LARGE_BODY:
        return decode_json(body)
    return await request.app.state.large_bodies.decode(body)
