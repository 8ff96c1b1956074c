"""The base of an agent that speaks protocol 1.0."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.responses import StreamingResponse

from agent_reach.protocol.envelope import (
    EVENT_STREAM,
    GATEWAY_HEADER,
    TOKEN_HEADER,
    Envelope,
    new_id,
    response_body,
    text_of,
)
from agent_reach.protocol.errors import ReachError, error_from_exception
from agent_reach.protocol.json_codec import decode_json, encode_json
from agent_reach.sdk.client import GatewayClient, TaskContext, http_client, log_trace_id

logger = logging.getLogger(__name__)

_MAX_UNSENT_EVENTS = 64


class Task(TaskContext):
    """The task that `handle` receives."""

    def __init__(self, envelope: Envelope, door: GatewayClient) -> None:
        super().__init__(door, envelope.trace_id, (envelope.model_extra or {}).get("routing"))
        self.id = envelope.task.id
        self.type = envelope.task.type
        self.input = envelope.task.input
        self.text = text_of(self.input)
        self.context = envelope.task.context.model_dump(exclude_unset=True)
        self.user_id = envelope.task.context.user_id
        self.session_id = envelope.task.context.session_id
        self.agent_role = next(iter(envelope.hints("agent_role")), None)
        self.context_budget = next(iter(envelope.hints("context_budget")), None)
        self.tool_scope = envelope.tool_scope()
        self._events: asyncio.Queue[bytes] | None = None

    async def stream(self, text: str) -> None:
        """Send a chat client the next piece of the answer. Still return the whole answer."""
        if self._events:
            await self._events.put(encode_json({"delta": text}))


class BaseAgent:
    """Subclass it, write `handle`, and serve `app` with any ASGI server."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.app = FastAPI(title=name, openapi_url=None)
        self.app.post("/run")(self._run)
        self._client = http_client()

    async def handle(self, task: Task) -> dict[str, Any]:
        """Return the task's output. Raise `NotMine` to pass it on, or `ReachError` to fail."""
        raise NotImplementedError

    async def _run(self, request: Request) -> Response:
        url, token = request.headers.get(GATEWAY_HEADER), request.headers.get(TOKEN_HEADER)
        gateway = GatewayClient(self._client, url, token)
        try:
            envelope = Envelope.parse(decode_json(await request.body()))
            envelope.task.input = await gateway.resolve(envelope.task.input)
        except ReachError as error:
            return _response(response_body(None, None, error), error.status)
        envelope.trace_id = envelope.trace_id or request.headers.get("x-trace-id") or new_id("tr")
        task = Task(envelope, gateway)
        if EVENT_STREAM in request.headers.get("accept", ""):
            return StreamingResponse(self._stream(task, request), media_type=EVENT_STREAM)
        return await self._respond(task, request)

    async def _stream(self, task: Task, request: Request) -> AsyncIterator[bytes]:
        """Each piece of text is an event, and the last event is the envelope."""
        events = task._events = asyncio.Queue(_MAX_UNSENT_EVENTS)

        async def produce() -> None:
            await events.put(bytes((await self._respond(task, request)).body))
            await events.put(b"")

        producer = asyncio.create_task(produce())
        try:
            while event := await events.get():
                yield b"data: %b\n\n" % event
        finally:
            producer.cancel()

    async def _respond(self, task: Task, request: Request) -> Response:
        start = time.perf_counter()

        def respond(result: Any, status: int) -> Response:
            total_ms = 1000 * (time.perf_counter() - start)
            tool_ms = min(task.tool_ms, total_ms)  # calls may overlap
            metrics = {"total_ms": total_ms, "agent_ms": total_ms - tool_ms, "tool_ms": tool_ms}
            return _response(response_body(task.trace_id, task.id, result, metrics), status)

        with log_trace_id(task.trace_id):
            try:
                return respond(await self._handle_until_disconnect(task, request), 200)
            except ReachError as error:
                return respond(error, error.status)
            except Exception as error:
                logger.exception("%s failed", self.name)
                return respond(error_from_exception(error), 500)

    async def _handle_until_disconnect(self, task: Task, request: Request) -> Any:
        """The gateway disconnects when a task is cancelled or times out."""
        work = asyncio.ensure_future(self.handle(task))
        disconnect: asyncio.Future[Any] = asyncio.ensure_future(request.receive())
        try:
            await asyncio.wait([work, disconnect], return_when=asyncio.FIRST_COMPLETED)
            if not work.done():
                raise ReachError("TASK_CANCELLED", "The caller has gone.")
            return work.result()
        finally:
            work.cancel()
            disconnect.cancel()


def _response(body: dict[str, Any], status: int) -> Response:
    return Response(encode_json(body), status, media_type="application/json")
