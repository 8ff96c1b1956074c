"""The runner of an agent's handlers. Each task runs once, however often it is delivered."""

import asyncio
import logging
import time
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from agent_reach.protocol.envelope import text_of
from agent_reach.protocol.errors import ReachError, error_from_exception
from agent_reach.protocol.frames import MAX_INLINE_BYTES, Frame, encode_call, encode_reply
from agent_reach.protocol.json_codec import encode_json, parse_json
from agent_reach.sdk.client import GatewayClient, TaskContext, log_trace_id
from agent_reach.sdk.connection import BrokerConnection

logger = logging.getLogger(__name__)

_CACHE_TTL_S = 300
_MAX_CACHE_BYTES = 256 << 20
_OVERHEAD_BYTES = 500


@dataclass(frozen=True)
class TaskResult:
    """The result that a handler returns, and that a call receives."""

    success: bool = True
    output_data: Any = None
    error: str | None = None
    task_id: str | None = field(default=None, kw_only=True)
    trace_id: str | None = field(default=None, kw_only=True)


class TaskRequest(TaskContext):
    """The task that a handler receives."""

    def __init__(
        self, frame: Frame, door: GatewayClient, tell: Callable[[str, Any], Awaitable[None]]
    ) -> None:
        super().__init__(door, frame.envelope["trace_id"], frame.payload.get("routing"))
        self.task_id: str = frame.payload["task_id"]
        self.capability: str | None = frame.payload["capability"]
        self.input_data: Any = frame.payload["input_data"]
        self.context: dict[str, Any] = frame.payload["context"]
        self.session_id: str | None = frame.envelope["session_id"]
        self.source: str = frame.envelope["source"]
        self._notify = tell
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
        await self._notify("TASK_ACCEPTED", {})

    async def progress(self, data: Any) -> None:
        """Send the caller any JSON value. It also accepts."""
        if len(encode_json(data)) > MAX_INLINE_BYTES:
            raise ValueError(f"Progress may have {MAX_INLINE_BYTES >> 10} KB. Send it in pieces.")
        self._accepted = True
        await self._notify("TASK_PROGRESS", {"progress": data})

    async def stream(self, text: str) -> None:
        """Send a chat client the next piece of the answer. Still return the whole answer."""
        await self.progress({"delta": text})


Handler = Callable[[TaskRequest], Awaitable[Any]]


class TaskRunner:
    def __init__(self, agent_id: str, connection: BrokerConnection, gateway: GatewayClient) -> None:
        self.handlers: dict[str, Handler] = {}
        self._id, self._connection, self._gateway = agent_id, connection, gateway
        self._running: dict[str, tuple[TaskRequest, Any]] = {}
        # Results are kept as JSON, so that a handler cannot change one later.
        self._results: OrderedDict[str, tuple[float, bytes]] = OrderedDict()
        self._cache_bytes = 0

    async def run(self, frame: Frame) -> None:
        task_id = frame.payload["task_id"]
        self._evict()
        if task_id in self._results:
            payload = parse_json(self._results[task_id][1])
        else:
            gateway = replace(self._gateway, token=frame.payload["token"])
            if repeated := self._running.get(task_id):
                request = repeated[0]
                request._gateway = gateway  # the first token has ended with its attempt
                if request._accepted:
                    await request.accept()
                return  # the answer goes out once, and the broker knows it by the task's id
            request = TaskRequest(frame, gateway, partial(self._notify, task_id))
            running = self._running[task_id] = request, asyncio.current_task()
            try:
                payload = await self._run_handler(request)
            finally:
                if is_wanted := self._running.get(task_id) is running:
                    del self._running[task_id]
            if not is_wanted:  # the handler caught its cancellation, so this is no whole result
                return
            self._results[task_id] = time.monotonic(), (data := encode_json(payload))
            self._cache_bytes += len(data) + _OVERHEAD_BYTES
        await self._connection.send(encode_reply("TASK_RESPONSE", self._id, payload, frame.id))

    async def cancel(self, task_id: Any) -> None:
        """The task is forgotten at once, so that a new delivery of it starts afresh."""
        if running := self._running.pop(task_id, None):
            running[1].cancel()

    async def _notify(self, task_id: str, kind: str, fields: dict[str, Any]) -> None:
        await self._connection.send(encode_call(kind, self._id, {"task_id": task_id} | fields))

    async def _run_handler(self, request: TaskRequest) -> dict[str, Any]:
        output, failure = None, None
        with log_trace_id(request.trace_id):
            try:
                request.input_data = await self._gateway.resolve(request.input_data)
                request.context = await self._gateway.resolve(request.context)
                result = await self._handler_for(request)(request)
                result = result if isinstance(result, TaskResult) else TaskResult(True, result)
                output = await self._gateway.offload(result.output_data)
                if not result.success:
                    failure = ReachError("AGENT_FAILED", str(result.error or "It failed.")[:1000])
            except ReachError as error:
                failure = error
            except Exception as error:
                logger.exception("%s failed", self._id)
                failure = error_from_exception(error)
        error_fields = failure.to_dict() if failure else None
        outcome = {"success": not failure, "output_data": output, "error": error_fields}
        return {"task_id": request.task_id} | outcome

    def _handler_for(self, request: TaskRequest) -> Handler:
        """A task that names the agent, and no capability, goes to its first handler."""
        handler = self.handlers.get(request.capability or next(iter(self.handlers), ""))
        if handler is None:
            raise ReachError("AGENT_FAILED", "The agent has no handler for this task.")
        return handler

    def _evict(self) -> None:
        while self._results:
            ended, data = next(iter(self._results.values()))
            if time.monotonic() - ended <= _CACHE_TTL_S and self._cache_bytes <= _MAX_CACHE_BYTES:
                break
            self._results.popitem(last=False)
            self._cache_bytes -= len(data) + _OVERHEAD_BYTES
