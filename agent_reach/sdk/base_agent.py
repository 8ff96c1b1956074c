"""The base of an agent that speaks protocol 1.0."""

import asyncio
import logging
import time
from typing import Any

from fastapi import FastAPI, Request, Response
from pydantic_core import to_json

from agent_reach.protocol.envelope import (
    GATEWAY_HEADER,
    TOKEN_HEADER,
    Envelope,
    answer,
    decoded,
    new_id,
    text_of,
)
from agent_reach.protocol.errors import ReachError, raised_by_agent
from agent_reach.sdk.client import Door, OnBehalf, http_client
from agent_reach.sdk.log_context import tagged_with

logger = logging.getLogger(__name__)


class Task(OnBehalf):
    """What `handle` gets."""

    def __init__(self, envelope: Envelope, door: Door) -> None:
        super().__init__(door, envelope.trace_id)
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


class BaseAgent:
    """Subclass it, write `handle`, and serve `app` with any ASGI server."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.app = FastAPI(title=name, openapi_url=None)
        self.app.post("/run")(self._run)
        self._client = http_client()

    async def handle(self, task: Task) -> dict[str, Any]:
        """The task's output. Raise `NotMine` to hand it on, or `ReachError` to fail."""
        raise NotImplementedError

    async def _run(self, request: Request) -> Response:
        headers = request.headers
        door = Door(self._client, headers.get(GATEWAY_HEADER), headers.get(TOKEN_HEADER))
        try:
            envelope = Envelope.parse(decoded(await request.body()))
            envelope.task.input = await door.whole(envelope.task.input)
        except ReachError as error:
            return _response(answer(None, None, error), error.status)
        envelope.trace_id = envelope.trace_id or headers.get("x-trace-id") or new_id("tr")
        task, start = Task(envelope, door), time.perf_counter()
        with tagged_with(task.trace_id):
            try:
                return _response(_answer(task, await self._while_wanted(task, request), start), 200)
            except ReachError as error:
                return _response(_answer(task, error, start), error.status)
            except Exception as error:
                logger.exception("%s failed", self.name)
                return _response(_answer(task, raised_by_agent(error), start), 500)

    async def _while_wanted(self, task: Task, request: Request) -> Any:
        """The gateway hangs up when a task is cancelled or its time is up."""
        work = asyncio.ensure_future(self.handle(task))
        hung_up: asyncio.Future[Any] = asyncio.ensure_future(request.receive())
        try:
            await asyncio.wait([work, hung_up], return_when=asyncio.FIRST_COMPLETED)
            if not work.done():
                raise ReachError("TASK_CANCELLED", "The caller has gone.")
            return work.result()
        finally:
            work.cancel()
            hung_up.cancel()


def _answer(task: Task, result: Any, start: float) -> dict[str, Any]:
    total_ms = 1000 * (time.perf_counter() - start)
    tool_ms = min(task.tool_ms, total_ms)  # calls may overlap
    metrics = {"total_ms": total_ms, "agent_ms": total_ms - tool_ms, "tool_ms": tool_ms}
    return answer(task.trace_id, task.id, result, metrics)


def _response(body: dict[str, Any], status: int) -> Response:
    return Response(to_json(body, inf_nan_mode="null"), status, media_type="application/json")
