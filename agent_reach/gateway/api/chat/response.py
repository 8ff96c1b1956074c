"""The response to a chat, which runs its task for as long as the client stays."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from typing import Any

from fastapi import Response
from starlette.types import Receive, Scope, Send

from agent_reach.gateway.api.requests import API_ERRORS, as_json, failure_response, status_and_error
from agent_reach.gateway.core.completions import Chunk, Completion, Stream, as_chunk, completion_of
from agent_reach.gateway.core.job import Job
from agent_reach.gateway.runtime.gateway import Gateway
from agent_reach.protocol.envelope import EVENT_STREAM
from agent_reach.protocol.errors import ReachError
from agent_reach.protocol.frames import reference_path
from agent_reach.protocol.json_codec import encode_json

AUTO = "auto"  # the model that is routed

_STREAM_HEADERS = [
    (b"content-type", f"{EVENT_STREAM}; charset=utf-8".encode()),
    (b"cache-control", b"no-cache"),
    (b"x-accel-buffering", b"no"),  # or nginx would hold the pieces back
]
_CLIENT_CLOSED = 499  # nginx's status, for the log alone


class ChatResponse(Response):
    """Nothing is sent before the first piece, so a failure until then has its own status."""

    def __init__(self, gateway: Gateway, job: Job, *, wants_usage: bool, is_empty: bool) -> None:
        """With `is_empty`, no task is run, and the answer is an empty JSON object."""
        super().__init__()
        self._is_empty = is_empty
        self._gateway, self._job, self._wants_usage = gateway, job, wants_usage
        self._begun: set[Any] = set()  # the choices whose role the client has

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        result = asyncio.create_task(self._run_task())
        sending = asyncio.create_task(self._respond(result, scope, receive, send))
        leaving: asyncio.Future[Any] = asyncio.ensure_future(receive())
        try:
            await asyncio.wait([sending, leaving], return_when=asyncio.FIRST_COMPLETED)
            if sending.done():
                sending.result()
            else:
                scope["state"]["log_fields"]["status"] = _CLIENT_CLOSED
        finally:
            sending.cancel()
            leaving.cancel()
            if not result.done():
                await self._gateway.tasks.cancel(self._job.task.id)
            await asyncio.gather(result, return_exceptions=True)

    async def _run_task(self) -> Completion:
        tasks = self._gateway.tasks
        try:
            if self._is_empty:
                return completion_of("{}") | self._head("chat.completion", None)
            record = (await tasks.wait(await tasks.submit(self._job))).to_dict()
        finally:
            if self._job.stream:
                self._job.stream.close()
        if record["error"]:
            raise ReachError(**record["error"], output=record["output"])
        output = await self._gateway.objects.resolve(record["output"], self._job)
        if reference_path(output):
            limit = self._job.config.max_body_bytes
            raise ReachError("AGENT_FAILED", f"A chat's answer may have {limit:,} bytes.")
        head = self._head("chat.completion", record["routing"]["agent"])
        return completion_of(output) | head | {"routing": record["routing"]}

    def _head(self, kind: str, agent: str | None) -> dict[str, Any]:
        task_id, created = self._job.task.id, int(self._job.accepted)
        head = {"id": task_id, "object": kind, "created": created, "model": agent or AUTO}
        return head | {"decision_id": self._job.routing["decision_id"]}

    async def _respond(
        self, result: asyncio.Task[Completion], scope: Scope, receive: Receive, send: Send
    ) -> None:
        try:
            if self._job.stream:
                async with aclosing(self._batches(self._job.stream, result)) as batches:
                    await self._stream(await anext(batches), batches, send)
                return
            response = as_json(await asyncio.shield(result))
        except API_ERRORS as error:
            may_repeat = self._job.route.idempotent or not self._job.attempts
            response = chat_error(error, may_repeat=may_repeat)
        await response(scope, receive, send)

    async def _stream(self, first: bytes, rest: AsyncGenerator[bytes, None], send: Send) -> None:
        async def write(data: bytes, *, more: bool = True) -> None:
            async with asyncio.timeout(self._job.config.timeout_ms / 1000):
                await send({"type": "http.response.body", "body": data, "more_body": more})

        await send({"type": "http.response.start", "status": 200, "headers": _STREAM_HEADERS})
        with suppress(TimeoutError):  # the client has stopped reading
            try:
                await write(first)
                async for data in rest:
                    await write(data)
                end = b"data: [DONE]\n\n"
            except API_ERRORS as error:
                end = _event(error_body(error))
            await write(end, more=False)

    async def _batches(
        self, stream: Stream, result: asyncio.Task[Completion]
    ) -> AsyncGenerator[bytes, None]:
        """Yields the agent's pieces, and then whatever the client still lacks of its answer."""
        has_ended = has_usage = False
        while chunks := await stream.read():
            choices = (choice for chunk in chunks for choice in chunk.get("choices") or ())
            has_ended |= any(choice.get("finish_reason") for choice in choices)
            has_usage |= any(chunk.get("usage") for chunk in chunks)
            yield self._events(chunks, stream.agent)
        completion = await asyncio.shield(result)
        if not has_ended:
            chunks.append(as_chunk(completion, text_was_sent=bool(stream.agent)))
        if self._wants_usage and completion.get("usage") and not has_usage:
            chunks.append({"choices": [], "usage": completion["usage"]})
        yield self._events(chunks, completion["model"])

    def _events(self, chunks: list[Chunk], agent: str | None) -> bytes:
        """A client expects a chunk with no choice only if it has asked for the usage."""
        head = self._head("chat.completion.chunk", agent)
        wanted = (chunk for chunk in chunks if chunk.get("choices") or self._wants_usage)
        return b"".join(_event(self._with_role(chunk) | head) for chunk in wanted)

    def _with_role(self, chunk: Chunk) -> Chunk:
        choices = []
        for choice in chunk.get("choices") or ():
            index, delta = choice.get("index") or 0, choice.get("delta") or {}
            role = {} if index in self._begun else {"role": "assistant"}
            self._begun.add(index)
            choices.append(choice | {"index": index, "delta": delta | role})
        return chunk | {"choices": choices}


def _event(value: Any) -> bytes:
    return b"data: %b\n\n" % encode_json(value)


def error_body(exception: Exception) -> dict[str, Any]:
    """An endpoint's own `code` and `param`, such as context_length_exceeded, are kept."""
    status, error = status_and_error(exception)
    fields = {
        "message": error.message,
        "type": "invalid_request_error" if status < 500 else "server_error",
        "param": None,
        "code": error.code.lower(),
    }
    return {"error": fields | (error.output or {} if error.code == "INVALID_REQUEST" else {})}


def chat_error(error: Exception, *, may_repeat: bool = True) -> Response:
    """The clients repeat a request that fails with 409 or 5xx, unless a header forbids it."""
    response = failure_response(error_body(error), *status_and_error(error))
    if not may_repeat:
        response.headers["x-should-retry"] = "false"
    return response
