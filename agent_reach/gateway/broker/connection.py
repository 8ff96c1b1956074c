"""One WebSocket connection, with its send queue and its pending requests."""

import asyncio
import os
import sys
import time
from collections import deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from agent_reach.background import settle
from agent_reach.protocol.errors import ReachError
from agent_reach.protocol.frames import MISSED_PINGS, Frame, encode_call

BROKER = "broker"  # the `source` of the broker's own messages

_MAX_UNSENT_BYTES = 16 << 20

# An outcome is plain data, since it may travel to another replica. Its "kind" is one of these:
# "answer" has the message's "type" and "payload", "timeout" has nothing more, "dropped" says
# whether the agent "may_return", and "untouched" has the "code" and "message" of a refusal.
Outcome = dict[str, Any]
Emit = Callable[[list[Any]], None]  # takes a message's type and payload


class PeerRequest(NamedTuple):
    rpc_id: str
    frame: str
    accept_s: float
    total_s: float
    needs_slot: bool  # whether it counts against the agent's concurrency limit
    idle_s: float | None = None  # how long it may be silent once it has accepted


@dataclass
class _PendingRequest:
    emit: Emit
    deadline: float  # it applies once the agent has accepted
    idle_s: float
    outcome: asyncio.Future[Outcome] = field(default_factory=asyncio.Future)
    timer: asyncio.TimerHandle | None = None

    def time_out_in(self, seconds: float) -> None:
        if self.timer:
            self.timer.cancel()
        loop = asyncio.get_running_loop()
        self.timer = loop.call_later(seconds, settle, self.outcome, {"kind": "timeout"})


class PeerConnection:
    def __init__(self) -> None:
        self.id = os.urandom(8).hex()
        self.missed_pings = 0
        self.closed: asyncio.Future[str] = asyncio.Future()  # its result is the reason
        self._unsent: deque[str] = deque()
        self._unsent_bytes = 0
        self._has_unsent = asyncio.Event()
        self._pending: dict[str, _PendingRequest] = {}

    def ping(self, frame: str) -> None:
        if self.missed_pings >= MISSED_PINGS:
            self.close("silent")
            return
        self.missed_pings += 1
        self.send(frame)

    def send(self, text: str, *, droppable: bool = False) -> None:
        """Queues a frame without waiting. A peer that has stopped reading is disconnected."""
        if self.closed.done() or (droppable and self._unsent_bytes > _MAX_UNSENT_BYTES / 2):
            return
        self._unsent.append(text)
        self._unsent_bytes += sys.getsizeof(text)
        self._has_unsent.set()
        if self._unsent_bytes > _MAX_UNSENT_BYTES:
            self.close("not_reading")

    async def write_loop(self, write: Callable[[str], Awaitable[None]]) -> None:
        while await self._has_unsent.wait():
            self._has_unsent.clear()
            while self._unsent:
                self._unsent_bytes -= sys.getsizeof(text := self._unsent.popleft())
                await write(text)

    def close(self, reason: str) -> None:
        if not self.closed.done():
            self.closed.set_result(reason)
            self._unsent.clear()
            for pending in self._pending.values():
                settle(pending.outcome, {"kind": "dropped", "may_return": reason != "left"})

    async def request(self, request: PeerRequest, emit: Emit) -> Outcome:
        """The connection must be open."""
        key, accept_s, total_s = request.rpc_id, request.accept_s, request.total_s
        if earlier := self._pending.get(key):  # a replica that has died sent it
            settle(earlier.outcome, {"kind": "timeout"})
        pending = _PendingRequest(emit, time.monotonic() + total_s, request.idle_s or total_s)
        self._pending[key] = pending
        pending.time_out_in(min(accept_s, total_s))
        self.send(request.frame)
        try:
            return await pending.outcome
        finally:
            if pending.timer:
                pending.timer.cancel()
            if self._pending.get(key) is pending:
                del self._pending[key]

    def stop(self, task_id: str) -> None:
        """Tells the peer to stop a task, unless it has since been sent that task again."""
        if (pending := self._pending.get(task_id)) is None or pending.outcome.done():
            details = {"code": "TASK_CANCELLED", "message": "It is not wanted now."}
            self.send(encode_call("ERROR", BROKER, details | {"task_id": task_id}))

    def accept(self, task_id: str) -> None:
        if pending := self._pending.get(task_id):
            pending.time_out_in(min(pending.idle_s, pending.deadline - time.monotonic()))

    def receive(self, frame: Frame) -> None:
        """A connection can answer only the requests that were sent through it."""
        has_id = frame.is_reply and frame.id in self._pending
        key = frame.id if has_id else frame.payload.get("task_id")
        if not (isinstance(key, str) and (pending := self._pending.get(key))):
            raise ReachError("TASK_NOT_YOURS", "You have no such task, or no longer.")
        if frame.type in ("TASK_ACCEPTED", "TASK_PROGRESS"):
            self.accept(key)
            pending.emit([frame.type, frame.payload])
        else:
            settle(
                pending.outcome, {"kind": "answer", "type": frame.type, "payload": frame.payload}
            )
