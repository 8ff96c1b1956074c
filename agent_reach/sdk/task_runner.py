"""The receiving side of an agent: a task's handler runs once, however often the task comes."""

import asyncio
import logging
import time
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic_core import from_json, to_json

from agent_reach.protocol.envelope import text_of
from agent_reach.protocol.errors import ReachError, raised_by_agent
from agent_reach.protocol.frames import MAX_INLINE_BYTES, Frame, as_call, as_reply, envelope_of
from agent_reach.sdk.client import Door, OnBehalf
from agent_reach.sdk.connection import Link
from agent_reach.sdk.log_context import tagged_with

logger = logging.getLogger(__name__)

REMEMBERED_S = 300

_MAX_REMEMBERED_BYTES = 256 << 20
_OVERHEAD_BYTES = 500


@dataclass(frozen=True)
class TaskResult:
    """What a handler returns, and what a call gives."""

    success: bool = True
    output_data: Any = None
    error: str | None = None
    task_id: str | None = field(default=None, kw_only=True)
    trace_id: str | None = field(default=None, kw_only=True)


class TaskRequest(OnBehalf):
    """What a handler gets."""

    def __init__(
        self, frame: Frame, door: Door, tell: Callable[[str, Any], Awaitable[None]]
    ) -> None:
        super().__init__(door, frame.envelope["trace_id"])
        self.task_id: str = frame.payload["task_id"]
        self.capability: str | None = frame.payload["capability"]
        self.input_data: Any = frame.payload["input_data"]
        self.context: dict[str, Any] = frame.payload["context"]
        self.session_id: str | None = frame.envelope["session_id"]
        self.source: str = frame.envelope["source"]
        self._tell = tell
        self._accepted = False

    @property
    def text(self) -> str:
        return text_of(self.input_data)

    @property
    def user_id(self) -> str | None:
        return self.context.get("user_id")

    async def accept(self) -> None:
        """Stop the caller's `timeout_ms`, for a task that will take long."""
        self._accepted = True
        await self._tell("TASK_ACCEPTED", {})

    async def progress(self, data: Any) -> None:
        """Send the caller any JSON value, such as a piece of the answer. It also accepts."""
        if len(to_json(data)) > MAX_INLINE_BYTES:
            raise ValueError(f"Progress may have {MAX_INLINE_BYTES >> 10} KB. Send it in pieces.")
        self._accepted = True
        await self._tell("TASK_PROGRESS", {"progress": data})


Handler = Callable[[TaskRequest], Awaitable[Any]]


class Handling:
    def __init__(self, agent_id: str, link: Link, door: Door) -> None:
        self.handlers: dict[str, Handler] = {}
        self._id, self._link, self._door = agent_id, link, door
        self._running: dict[str, tuple[TaskRequest, Any]] = {}
        self._results: OrderedDict[str, tuple[float, int, dict[str, Any]]] = OrderedDict()
        self._remembered_bytes = 0

    async def answer(self, frame: Frame) -> None:
        task_id = frame.payload["task_id"]
        self._forget_old()
        if task_id in self._results:
            payload = self._results[task_id][2]
        else:
            door = replace(self._door, token=frame.payload["token"])
            if repeated := self._running.get(task_id):
                request = repeated[0]
                request._door = door  # the first token has ended with its attempt
                if request._accepted:
                    await request.accept()
                return  # the answer goes out once, and the broker knows it by the task's id
            request = TaskRequest(frame, door, lambda kind, more: self._tell(kind, task_id, more))
            self._running[task_id] = request, asyncio.current_task()
            try:
                payload = await self._result(request)
            finally:
                del self._running[task_id]
            self._remember(task_id, payload)
        await self._link.send(as_reply(envelope_of("TASK_RESPONSE", self._id, payload), frame.id))

    def cancel(self, task_id: Any) -> None:
        if running := self._running.get(task_id):
            running[1].cancel()

    async def _tell(self, kind: str, task_id: str, more: dict[str, Any]) -> None:
        await self._link.send(as_call(envelope_of(kind, self._id, {"task_id": task_id} | more)))

    async def _result(self, request: TaskRequest) -> dict[str, Any]:
        output, failure = None, None
        with tagged_with(request.trace_id):
            try:
                request.input_data = await self._door.whole(request.input_data)
                request.context = await self._door.whole(request.context)
                result = await self._handler_for(request)(request)
                result = result if isinstance(result, TaskResult) else TaskResult(True, result)
                output = await self._door.small(result.output_data)
                if not result.success:
                    failure = ReachError("AGENT_FAILED", str(result.error or "It failed.")[:1000])
            except ReachError as error:
                failure = error
            except Exception as error:
                logger.exception("%s failed", self._id)
                failure = raised_by_agent(error)
        error_fields = failure.to_dict() if failure else None
        ending = {"success": not failure, "output_data": output, "error": error_fields}
        return {"task_id": request.task_id} | ending

    def _handler_for(self, request: TaskRequest) -> Handler:
        """A task that names the agent, and no capability, goes to its first handler."""
        handler = self.handlers.get(request.capability or next(iter(self.handlers), ""))
        if handler is None:
            raise ReachError("AGENT_FAILED", "The agent has no handler for this task.")
        return handler

    def _remember(self, task_id: str, payload: dict[str, Any]) -> None:
        """As JSON gives it back, so that a handler cannot change it afterwards."""
        data = to_json(payload, inf_nan_mode="null")
        size = len(data) + _OVERHEAD_BYTES
        self._results[task_id] = time.monotonic(), size, from_json(data)
        self._remembered_bytes += size

    def _forget_old(self) -> None:
        while self._results:
            ended, size, _ = next(iter(self._results.values()))
            is_old = time.monotonic() - ended > REMEMBERED_S
            if not (is_old or self._remembered_bytes > _MAX_REMEMBERED_BYTES):
                break
            self._results.popitem(last=False)
            self._remembered_bytes -= size
