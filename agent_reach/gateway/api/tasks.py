"""The routes of protocol 1.0, which submit, poll and cancel tasks, and carry their large data."""

import asyncio
import json
from typing import Any
from urllib.parse import quote

from fastapi import FastAPI, Request, Response
from fastapi.responses import StreamingResponse
from starlette.requests import ClientDisconnect

from agent_reach.gateway.api.requests import (
    AnyKey,
    OwnerScope,
    as_json,
    failure_response,
    owner_scope,
    read_json,
    require_key_or_token,
)
from agent_reach.gateway.auth.agents import check_call, id_patterns_for
from agent_reach.gateway.core.job import Job, TaskRecord, TaskToken
from agent_reach.gateway.runtime.gateway import Gateway
from agent_reach.gateway.runtime.webhooks import check_callback
from agent_reach.gateway.storage.objects import reference
from agent_reach.protocol.envelope import Envelope, as_header
from agent_reach.protocol.errors import ReachError
from server_platform.auth import Caller, bearer_token
from server_platform.errors import ApiError


def add_tasks(app: FastAPI, gateway: Gateway) -> None:
    @app.post("/v1/agent/reach")
    async def reach(request: Request) -> Response:
        caller = await require_key_or_token(request)
        fields, size = await read_json(request)
        job = _make_job(fields, caller, gateway, request.state.trace_id)
        job.size = size
        log_fields = request.state.log_fields
        log_fields.update(trace_id=as_header(job.trace_id), task_id=job.task.id)
        request.state.task = job.trace_id, job.task.id
        check_call(job)
        check_callback(job.route.callback_url, gateway.config)
        record = await gateway.tasks.submit(job)
        if record.mode == "async":
            accepted = as_json(record.to_dict(), 200 if record.ended_at else 202)
            accepted.headers["Location"] = f"/v1/tasks/{quote(record.id, safe='')}"
            return accepted
        return _sync_response(await gateway.tasks.wait(record))

    @app.api_route("/v1/tasks/{task_id:path}", methods=["GET", "DELETE"])
    async def task(request: Request, task_id: str, caller: AnyKey, owner: OwnerScope) -> Response:
        async def find() -> TaskRecord:
            record = await gateway.tasks.find(task_id)
            if record is None or owner not in (None, record.owner):
                raise ReachError("NOT_FOUND", "There is no such task. It may have expired.")
            return record

        record = await find()
        if request.method == "DELETE":
            if await gateway.tasks.cancel(task_id):
                await gateway.store.record_action(
                    caller, "cancel", task_id, trace_id=record.trace_id
                )
            record = await find()
        return as_json(record.to_dict())

    async def scope_unless_agent(request: Request) -> str | None:
        """An agent works for every key, so it reads any object whose id it is given."""
        key = bearer_token(request)
        if id_patterns_for(key, gateway.config) or await gateway.tokens.sender_of(key):
            return None
        return await owner_scope(request)

    @app.get("/v1/objects/{object_id}")
    async def read(request: Request, object_id: str) -> Response:
        if owner := await scope_unless_agent(request):
            await gateway.objects.check_owner(object_id, owner)
        chunks = await asyncio.to_thread(gateway.objects.read, object_id)
        return StreamingResponse(chunks, media_type="application/json")

    @app.post("/v1/objects")
    async def write(request: Request) -> Response:
        sender = await gateway.tokens.sender_of(bearer_token(request))
        owner, user_id = sender or (await scope_unless_agent(request), None)
        limit, size = gateway.config.max_output_bytes, 0
        try:
            async with gateway.objects.writing(owner, user_id) as (object_id, write_chunk):
                async for chunk in request.stream():
                    if (size := size + len(chunk)) > limit:
                        message = f"An object may have {limit:,} bytes."
                        raise ApiError(413, "body_too_large", message)
                    await asyncio.to_thread(write_chunk, chunk)
            return as_json(reference(object_id, size), 201)
        except ClientDisconnect:
            raise ApiError(400, "incomplete_body", "The connection closed early.") from None
        except OSError as error:
            raise ReachError("STORE_UNAVAILABLE", "Large data could not be stored.") from error


def _make_job(fields: Any, caller: Caller | TaskToken, gateway: Gateway, trace_id: str) -> Job:
    if isinstance(caller, Caller):
        if not (job := Job(fields, gateway.watched.value, owner=caller.name)).trace_id.strip():
            job.trace_id = trace_id
        job.fields["trace_id"] = job.trace_id
        return job
    # An agent acts for the user of its own task, within that task's time.
    Envelope.parse(fields)
    identity = {"user_id": caller.job.user_id, "session_id": caller.job.task.context.session_id}
    task = fields["task"] | {"context": (fields["task"].get("context") or {}) | identity}
    route = (fields.get("route") or {}) | {"mode": "sync", "callback_url": None}
    fields = fields | {"task": task, "route": route, "trace_id": caller.job.trace_id}
    return Job(fields, caller.job.snapshot, caller, caller.job.owner)


def _sync_response(record: TaskRecord) -> Response:
    if record.state == "succeeded":
        return Response(record.answer, media_type="application/json")
    answer = json.loads(record.answer or b"")
    error = ReachError(**answer["error"], output=answer["output"])
    return failure_response(answer, error.status, error)
