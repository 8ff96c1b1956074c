"""The routes of protocol 1.0, which submit, poll and cancel tasks."""

import json
from typing import Any
from urllib.parse import quote

from fastapi import FastAPI, Request, Response

from agent_reach.gateway.api.requests import (
    as_json,
    decode_body,
    failure_response,
    owner_scope,
    require_key,
    require_key_or_token,
)
from agent_reach.gateway.auth.agents import check_call
from agent_reach.gateway.core.job import Job, TaskToken
from agent_reach.gateway.core.records import TaskRecord
from agent_reach.gateway.runtime.gateway import Gateway
from agent_reach.gateway.runtime.webhooks import check_callback
from agent_reach.gateway.telemetry.events import record_action
from agent_reach.protocol.envelope import Envelope, as_header
from agent_reach.protocol.errors import ReachError
from server_platform.auth import Caller
from server_platform.limits import read_body, weight_of


def add_tasks(app: FastAPI, gateway: Gateway) -> None:
    @app.post("/v1/agent/reach")
    async def reach(request: Request) -> Response:
        caller = require_key_or_token(gateway, request)
        body = await read_body(request, gateway.config.max_body_bytes)
        job = _make_job(await decode_body(request, body), caller, gateway, request.state.trace_id)
        job.size = weight_of(body)
        log_fields = request.state.log_fields
        log_fields.update(trace_id=as_header(job.trace_id), task_id=job.envelope.task.id)
        request.state.task = job.trace_id, job.envelope.task.id
        check_call(job)
        check_callback(job.envelope.route.callback_url, gateway.config)
        record = await gateway.tasks.submit(job)
        if record.mode == "async":
            accepted = as_json(record.to_dict(), 200 if record.ended_at else 202)
            accepted.headers["Location"] = f"/v1/tasks/{quote(record.id, safe='')}"
            return accepted
        return _sync_response(await gateway.tasks.wait(record))

    @app.api_route("/v1/tasks/{task_id:path}", methods=["GET", "DELETE"])
    async def task(request: Request, task_id: str) -> Response:
        caller = require_key(gateway, request)

        async def find() -> TaskRecord:
            record = await gateway.tasks.find(task_id)
            if record is None or owner_scope(caller) not in (None, record.owner):
                raise ReachError("NOT_FOUND", "There is no such task. It may have expired.")
            return record

        record = await find()
        if request.method == "DELETE":
            if await gateway.tasks.cancel(task_id):
                await record_action(
                    gateway.store, caller, "cancel", task_id, trace_id=record.trace_id
                )
            record = await find()
        return as_json(record.to_dict())


def _make_job(fields: Any, caller: Caller | TaskToken, gateway: Gateway, trace_id: str) -> Job:
    envelope = Envelope.parse(fields)
    if isinstance(caller, TaskToken):
        # An agent acts for the user of its own task, within that task's time.
        context = caller.job.envelope.task.context
        identity = {"user_id": context.user_id, "session_id": context.session_id}
        task = fields["task"] | {"context": (fields["task"].get("context") or {}) | identity}
        route = (fields.get("route") or {}) | {"mode": "sync", "callback_url": None}
        fields = fields | {"task": task, "route": route, "trace_id": caller.job.trace_id}
        envelope = Envelope.parse(fields)
    if not envelope.trace_id.strip():
        envelope.trace_id = trace_id
    fields = fields | {"trace_id": envelope.trace_id}
    if isinstance(caller, TaskToken):
        return Job(fields, envelope, caller.job.snapshot, caller, caller.job.owner)
    return Job(fields, envelope, gateway.watched.value, owner=caller.name)


def _sync_response(record: TaskRecord) -> Response:
    if record.state == "succeeded":
        return Response(record.answer, media_type="application/json")
    answer = json.loads(record.answer or b"")
    error = ReachError(**answer["error"], output=answer["output"])
    return failure_response(answer, error.status, error)
