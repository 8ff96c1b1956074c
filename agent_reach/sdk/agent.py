"""An agent or caller that speaks protocol 2.0."""

import asyncio
import inspect
import logging
import signal
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Self, TypeVar

from agent_reach.background import BackgroundJobs
from agent_reach.protocol.envelope import new_id
from agent_reach.protocol.errors import ReachError
from agent_reach.protocol.frames import Frame, encode_error, encode_reply
from agent_reach.sdk.client import gateway_client
from agent_reach.sdk.connection import BrokerConnection
from agent_reach.sdk.task_runner import Handler, TaskResult, TaskRunner

logger = logging.getLogger(__name__)

_MAX_SEEN_CALLBACKS = 10_000

OnProgress = Callable[[dict[str, Any]], object]
_Handler = TypeVar("_Handler", bound=Handler)
_Callback = TypeVar("_Callback", bound=Callable[[TaskResult], Awaitable[None]])


class Agent:
    """`run()` serves for ever. Inside a running event loop, use `async with agent`."""

    def __init__(
        self,
        agent_id: str | None = None,
        capabilities: Iterable[str] = (),
        broker_url: str | None = None,
        *,
        token: str | None = None,
        agent_type: str | None = None,
        tags: Mapping[str, Any] | None = None,
        max_concurrency: int = 16,
        preferred_weight: float = 1,
        capability_file: str | Path | Mapping[str, Any] | None = None,
    ) -> None:
        self.agent_id = agent_id or new_id("caller")
        self._registration: dict[str, Any] = {
            "id": self.agent_id,
            "type": agent_type,
            "capabilities": [capabilities] if isinstance(capabilities, str) else list(capabilities),
            "tags": dict(tags or {}),
            "max_concurrency": max_concurrency,
            "preferred_weight": preferred_weight,
            "endpoint_traits": {"can_stream": True, "can_callback": True},
            "capability_file": _read_capability_file(capability_file),
            "instance": new_id("instance"),
        }
        self._gateway = gateway_client(broker_url, token)
        self._connection = BrokerConnection(self._gateway, self._registration, self._on_frame)
        self._runner = TaskRunner(self.agent_id, self._connection, self._gateway)
        self._callbacks: dict[str, Callable[[TaskResult], Awaitable[None]]] = {}
        self._seen_callbacks: OrderedDict[str, None] = OrderedDict()
        self._progress_handlers: dict[str, OnProgress] = {}
        self._background = BackgroundJobs()

    def register(self, capability: str) -> Callable[[_Handler], _Handler]:
        """Mark the async function that handles this capability."""

        def decorate(handler: _Handler) -> _Handler:
            is_async: bool = inspect.iscoroutinefunction(handler)
            if not is_async:
                raise TypeError(f'The handler of "{capability}" must be an `async def`.')
            self._runner.handlers[capability] = handler
            if capability not in self._registration["capabilities"]:
                self._registration["capabilities"].append(capability)
            return handler

        return decorate

    def callback(self, name: str) -> Callable[[_Callback], _Callback]:
        """Mark the async function that gets results sent to `name`, such as local://app/done."""

        def decorate(handler: _Callback) -> _Callback:
            self._callbacks[name] = handler
            return handler

        return decorate

    def run(self) -> None:
        """Connect, and stay connected until Ctrl-C or SIGTERM."""

        async def serve() -> None:
            async with self:
                with suppress(NotImplementedError, RuntimeError):  # Windows, or another thread
                    loop = asyncio.get_running_loop()
                    loop.add_signal_handler(signal.SIGTERM, self._connection_task.cancel)
                await self._connection_task

        with suppress(KeyboardInterrupt, asyncio.CancelledError):
            asyncio.run(serve())

    async def __aenter__(self) -> Self:
        """Waits until the broker has taken the registration."""
        self._connection_task = self._background.start(self._connection.stay_connected())
        online = self._background.start(self._connection.online.wait())
        try:
            await asyncio.wait([self._connection_task, online], return_when=asyncio.FIRST_COMPLETED)
            if self._connection_task.done():
                self._connection_task.result()
        except BaseException:
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._background.stop()

    async def update(self, **changes: Any) -> None:
        """Change fields of the registration, such as `tags`, for new tasks."""
        if "capability_file" in changes:
            changes["capability_file"] = _read_capability_file(changes["capability_file"])
        await self._connection.request("UPDATE_META", changes)
        self._registration.update(changes)

    async def call(
        self,
        input_data: Any,
        *,
        capability: str | None = None,
        agent: str | None = None,
        workflow: str | Mapping[str, Any] | None = None,
        required_traits: Mapping[str, Any] | None = None,
        strategy: str | None = None,
        session_id: str | None = None,
        exclusive: bool = False,
        context: Mapping[str, Any] | None = None,
        timeout_ms: float | None = None,
        retry_policy: Mapping[str, Any] | None = None,
        on_progress: OnProgress | None = None,
        callback: str | None = None,
        task_id: str | None = None,
        trace_id: str | None = None,
    ) -> TaskResult:
        """With no capability, agent or workflow, the router decides from the text.

        An agent's failure is a result. The broker's refusal raises `ReachError`.
        With a `callback`, this returns once the task is stored, and the result goes there.
        """
        targets = {"capability": capability, "agent": agent, "workflow": workflow}
        kind = next((kind for kind, value in targets.items() if value), "intent")
        task_id = task_id or new_id("task")
        payload = {
            "task_id": task_id,
            "input_data": await self._gateway.offload(input_data),
            "context": context,
            "callback": callback,
            "exclusive": exclusive,
        }
        target = {"type": kind, "value": targets.get(kind)}
        if on_progress:
            self._progress_handlers[task_id] = on_progress
        try:
            reply = await self._connection.request(
                "TASK_REQUEST",
                payload,
                target=target | {"required_traits": required_traits, "strategy": strategy},
                session_id=session_id,
                trace_id=trace_id,
                timeout_ms=timeout_ms,
                retry_policy=retry_policy,
            )
        finally:
            self._progress_handlers.pop(task_id, None)
        return await self._to_result(reply)

    async def resolve(self, value: Any) -> Any:
        """Fetch the data behind a reference to the object store. Other values pass unchanged."""
        return await self._gateway.resolve(value)

    async def _to_result(self, frame: Frame) -> TaskResult:
        payload, error = frame.payload, frame.payload.get("error")
        return TaskResult(
            success=not error,
            output_data=await self._gateway.resolve(payload.get("output_data")),
            error=f"{error['code']}: {error['message']}" if error else None,
            task_id=payload["task_id"],
            trace_id=frame.envelope.get("trace_id"),
        )

    def _on_frame(self, frame: Frame) -> None:
        task_id = frame.payload.get("task_id")
        if frame.type == "TASK_REQUEST":
            self._background.start(self._runner.run(frame))
        elif frame.type == "TASK_RESPONSE":
            self._background.start(self._run_callback(frame))
        elif frame.type == "TASK_PROGRESS" and task_id in self._progress_handlers:
            try:
                if inspect.iscoroutine(work := self._progress_handlers[task_id](frame.payload)):
                    self._background.start(work)
            except Exception:
                logger.exception("on_progress failed")
        elif frame.type == "ERROR" and frame.payload.get("code") == "TASK_CANCELLED":
            self._background.start(
                self._runner.cancel(task_id)
            )  # in turn, after a request just before it

    async def _run_callback(self, frame: Frame) -> None:
        """The broker resends a result until it is acknowledged."""
        task_id, name = frame.payload["task_id"], frame.payload["callback"]
        try:
            if task_id not in self._seen_callbacks:
                self._seen_callbacks[task_id] = None
                if len(self._seen_callbacks) > _MAX_SEEN_CALLBACKS:
                    self._seen_callbacks.popitem(last=False)
                await self._callbacks[name](await self._to_result(frame))
            reply = encode_reply("TASK_RESPONSE", self.agent_id, {}, frame.id)
        except Exception:
            logger.exception("The callback %s failed, or has no handler", name)
            self._seen_callbacks.pop(task_id, None)
            reply = encode_error(ReachError("AGENT_FAILED", "The callback failed."), frame.id)
        await self._connection.send(reply)


def _read_capability_file(file: str | Path | Mapping[str, Any] | None) -> Any:
    """The broker reads a file's text, so that this side needs no parser."""
    if isinstance(file, str | Path):
        return Path(file).read_text(encoding="utf-8-sig")
    return file and dict(file)
