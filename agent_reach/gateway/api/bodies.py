"""Decoding a request's body without holding up other requests."""

import asyncio
import time
from typing import Any

from fastapi import Request

from agent_reach.protocol.errors import ReachError
from agent_reach.protocol.json_codec import decode_json
from router_model.schema.json_body import MAX_VALUES, has_too_many_values
from serving.platform.limits import LARGE_BODY

# Hashing a task and sending it on take a few times as long as decoding it, all on the event loop.
_PAUSE_FACTOR = 8


async def decode_body(request: Request, body: bytearray) -> Any:
    """Large bodies go one by one, with pauses that leave the event loop to small requests."""
    if len(body) <= LARGE_BODY:
        return decode_json(body)
    turn: asyncio.Lock = request.app.state.large_body_turn
    await turn.acquire()
    started = time.thread_time()
    try:
        if has_too_many_values(body.decode("latin-1")):
            message = f"The body holds more than {MAX_VALUES:,} JSON values."
            raise ReachError("INVALID_ENVELOPE", message)
        return decode_json(body)
    finally:
        pause_s = _PAUSE_FACTOR * (time.thread_time() - started)
        asyncio.get_running_loop().call_later(pause_s, turn.release)
