"""One connection: what waits to be sent to it, and the answers that it owes."""

import asyncio
import os
import sys
import time
from collections import deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from agent_reach.protocol.errors import ReachError
from agent_reach.protocol.frames import MISSED_PINGS, Frame, as_call, envelope_of

BROKER = "broker"  # the `source` of its own messages

_MAX_UNSENT_BYTES = 16 << 20

# Plain data, since it may go to another replica. Its "kind" is "answer", with the message's
# "type" and "payload"; or "timeout"; or "dropped", with whether the peer "may_return".
Outcome = dict[str, Any]
Emit = Callable[[list[Any]], None]  # takes a message's type and payload


@dataclass
class _Owed:
    emit: Emit
    deadline: float  # for one that has been accepted
    outcome: asyncio.Future[Outcome] = field(default_factory=asyncio.Future)
    timer: asyncio.TimerHandle | None = None

    def end(self, outcome: Outcome) -> None:
        if not self.outcome.done():
            self.outcome.set_result(outcome)

    def time_out_in(self, seconds: float) -> None:
        if self.timer:
            self.timer.cancel()
        self.timer = asyncio.get_running_loop().call_later(seconds, self.end, {"kind": "timeout"})


class Peer:
    def __init__(self) -> None:
        self.connection = os.urandom(8).hex()
        self.missed_pings = 0
        self.closed: asyncio.Future[str] = asyncio.Future()  # with the reason
        self._unsent: deque[str] = deque()
        self._unsent_bytes = 0
        self._has_unsent = asyncio.Event()
        self._owed: dict[str, _Owed] = {}

    def hear_from(self) -> None:
        self.missed_pings = 0

    def ping(self, frame: str) -> None:
        if self.missed_pings >= MISSED_PINGS:
            self.close("silent")
            return
        self.missed_pings += 1
        self.send(frame)

    def send(self, text: str, *, dispensable: bool = False) -> None:
        """It never waits. A peer that has stopped reading is closed."""
        if self.closed.done() or (dispensable and self._unsent_bytes > _MAX_UNSENT_BYTES / 2):
            return
        self._unsent.append(text)
        self._unsent_bytes += sys.getsizeof(text)
        self._has_unsent.set()
        if self._unsent_bytes > _MAX_UNSENT_BYTES:
            self.close("not_reading")

    async def write_out(self, write: Callable[[str], Awaitable[None]]) -> None:
        while await self._has_unsent.wait():
            self._has_unsent.clear()
            while self._unsent:
                self._unsent_bytes -= sys.getsizeof(text := self._unsent.popleft())
                await write(text)

    def close(self, reason: str) -> None:
        if not self.closed.done():
            self.closed.set_result(reason)
            self._unsent.clear()
            for owed in self._owed.values():
                owed.end({"kind": "dropped", "may_return": reason != "left"})

    async def ask(
        self, key: str, text: str, accept_s: float, total_s: float, emit: Emit
    ) -> Outcome:
        """`key` is the frame's id. Cancelling this tells the peer to stop."""
        if self.closed.done():
            return {"kind": "dropped", "may_return": True}
        if earlier := self._owed.get(key):  # from a replica that has died
            earlier.end({"kind": "timeout"})
        owed = self._owed[key] = _Owed(emit, time.monotonic() + total_s)
        owed.time_out_in(min(accept_s, total_s))
        self.send(text)
        try:
            return await owed.outcome
        except asyncio.CancelledError:
            details = {"code": "TASK_CANCELLED", "message": "It is not wanted now.", "task_id": key}
            self.send(as_call(envelope_of("ERROR", BROKER, details)))
            raise
        finally:
            if owed.timer:
                owed.timer.cancel()
            if self._owed.get(key) is owed:
                del self._owed[key]

    def hear(self, frame: Frame) -> None:
        """Only what was asked of this very connection can be answered through it."""
        key = (
            frame.id if frame.is_reply and frame.id in self._owed else frame.payload.get("task_id")
        )
        if not (isinstance(key, str) and (owed := self._owed.get(key))):
            raise ReachError("TASK_NOT_YOURS", "You have no such task, or no longer.")
        if frame.type in ("TASK_ACCEPTED", "TASK_PROGRESS"):
            owed.time_out_in(owed.deadline - time.monotonic())
            owed.emit([frame.type, frame.payload])
        else:
            owed.end({"kind": "answer", "type": frame.type, "payload": frame.payload})
