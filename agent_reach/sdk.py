"""The base of an agent that speaks protocol 1.0."""

import asyncio
import logging
import time
from contextvars import ContextVar
from functools import cache
from typing import Any
from urllib.parse import quote

import httpx
from fastapi import FastAPI, Request, Response
from pydantic_core import to_json

from agent_reach.envelope import (
    GATEWAY_HEADER,
    TOKEN_HEADER,
    VERSION,
    Envelope,
    answer,
    as_header,
    decoded,
    new_id,
    text_of,
)
from agent_reach.errors import ReachError

logger = logging.getLogger(__name__)

_trace_id: ContextVar[str | None] = ContextVar("trace_id", default=None)


class Task:
    """What `handle` gets. Calls made through it carry the trace and the user's identity."""

    def __init__(self, envelope: Envelope, client: httpx.AsyncClient, request: Request) -> None:
        self.id = envelope.task.id
        self.type = envelope.task.type
        self.input = envelope.task.input
        self.text = text_of(self.input)
        self.context = envelope.task.context.model_dump(exclude_unset=True)
        self.user_id = envelope.task.context.user_id
        self.session_id = envelope.task.context.session_id
        self.trace_id = envelope.trace_id or request.headers.get("x-trace-id") or new_id("tr")
        self.agent_role = next(iter(envelope.hints("agent_role")), None)
        self.context_budget = next(iter(envelope.hints("context_budget")), None)
        self.tool_scope = envelope.tool_scope()
        self.tool_ms = 0.0
        self._client = client
        self._gateway = request.headers.get(GATEWAY_HEADER)
        self._token = request.headers.get(TOKEN_HEADER)

    async def call_tool(self, name: str, arguments: dict[str, Any] | None = None) -> Any:
        """The tool's result. Raises `ReachError` if the call is refused or fails."""
        start = time.perf_counter()
        try:
            return await self._post(
                f"/v1/tools/{quote(name, safe='')}", {"arguments": arguments or {}}
            )
        finally:
            self.tool_ms += 1000 * (time.perf_counter() - start)

    async def call_agent(self, name: str | None, given: Any) -> Any:
        """Another agent's output for this input. With no name, the router chooses."""
        task = {"id": new_id("task"), "input": {"text": given} if isinstance(given, str) else given}
        envelope = {"protocol_version": VERSION, "task": task, "route": {"target_agent": name}}
        return await self._post("/v1/agent/reach", envelope)

    async def _post(self, path: str, body: dict[str, Any]) -> Any:
        if not (self._gateway and self._token):
            raise ReachError("AGENT_FAILED", "This task did not come through a gateway.")
        headers = {"Authorization": f"Bearer {self._token}", "X-Trace-Id": as_header(self.trace_id)}
        fields = (await self._client.post(self._gateway + path, json=body, headers=headers)).json()
        if error := fields.get("error"):
            raise ReachError(error["code"], error["message"])
        return fields["output"]


class BaseAgent:
    """Subclass it, write `handle`, and serve `app` with any ASGI server."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.app = FastAPI(title=name, openapi_url=None)
        self.app.post("/run")(self._run)
        # The gateway bounds each call. A proxy named in the environment must not see the token.
        self._client = httpx.AsyncClient(
            timeout=None,
            trust_env=False,
            limits=httpx.Limits(max_connections=None, keepalive_expiry=2),
        )
        _tag_log_lines()

    async def handle(self, task: Task) -> dict[str, Any]:
        """The task's output. Raise `NotMine` to hand it on, or `ReachError` to fail."""
        raise NotImplementedError

    async def _run(self, request: Request) -> Response:
        try:
            task = Task(Envelope.parse(decoded(await request.body())), self._client, request)
        except ReachError as error:
            return _response(answer(None, None, error), error.status)
        start, earlier = time.perf_counter(), _trace_id.set(as_header(task.trace_id))
        try:
            return _response(_answer(task, await self._while_wanted(task, request), start), 200)
        except ReachError as error:
            return _response(_answer(task, error, start), error.status)
        except Exception as error:
            logger.exception("%s failed", self.name)
            # Not its message, which may hold anything.
            failure = ReachError("AGENT_FAILED", f"The agent raised {type(error).__name__}.")
            return _response(_answer(task, failure, start), 500)
        finally:
            _trace_id.reset(earlier)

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


@cache
def _tag_log_lines() -> None:
    """In the message itself, so that it shows whatever the format of the agent's log."""
    plain = logging.getLogRecordFactory()

    def tagged(*arguments: Any, **options: Any) -> logging.LogRecord:
        record = plain(*arguments, **options)
        if trace_id := _trace_id.get():
            record.msg = (
                f"[{trace_id.replace('%', '%%') if record.args else trace_id}] {record.msg}"
            )
        return record

    logging.setLogRecordFactory(tagged)
