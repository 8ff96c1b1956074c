"""Protocol 1.0: the routes that take tasks and tell of them."""

import json
from typing import Any
from urllib.parse import quote

from fastapi import FastAPI, Request, Response

from agent_reach.gateway.api.access import admit_caller, as_json, pass_of
from agent_reach.gateway.core.job import Job, Pass
from agent_reach.gateway.core.records import TaskRecord
from agent_reach.gateway.dispatch.routing import check_call
from agent_reach.gateway.runtime.gateway import Gateway
from agent_reach.gateway.runtime.webhooks import check_callback
from agent_reach.protocol.envelope import Envelope, as_header, decoded
from agent_reach.protocol.errors import ReachError
from serving.platform.limits import read_body


def add_tasks(app: FastAPI, gateway: Gateway) -> None:
    @app.post("/v1/agent/reach")
    async def reach(request: Request) -> Response:
        caller = pass_of(gateway, request)
        body = await read_body(request, gateway.config.max_body_bytes)
        job = _job_of(decoded(body), caller, gateway, request.state.trace_id)
        job.size = len(body)
        logged = request.state.log_fields
        logged.update(trace_id=as_header(job.trace_id), task_id=job.envelope.task.id)
        request.state.task = job.trace_id, job.envelope.task.id
        check_call(job)
        check_callback(job.envelope.route.callback_url, gateway.config.callback_hosts)
        record = await gateway.tasks.submit(job)
        if record.mode == "async":
            accepted = as_json(record.to_dict(), 200 if record.ended_at else 202)
            accepted.headers["Location"] = f"/v1/tasks/{quote(record.id, safe='')}"
            return accepted
        return _sync_answer(await gateway.tasks.ended(record))

    @app.api_route("/v1/tasks/{task_id:path}", methods=["GET", "DELETE"])
    async def task(request: Request, task_id: str) -> Response:
        admit_caller(gateway, request)
        if request.method == "DELETE":
            await gateway.tasks.cancel(task_id)
        if (record := await gateway.tasks.find(task_id)) is None:
            raise ReachError("NOT_FOUND", "There is no such task. It may have expired.")
        return as_json(record.to_dict())


def _job_of(fields: Any, caller: Pass | None, gateway: Gateway, offered_trace_id: str) -> Job:
    envelope = Envelope.parse(fields)
    if caller:
        # An agent acts for the user of its own task, within that task's time.
        own = caller.job.envelope.task.context
        identity = {"user_id": own.user_id, "session_id": own.session_id}
        task = fields["task"] | {"context": (fields["task"].get("context") or {}) | identity}
        route = (fields.get("route") or {}) | {"mode": "sync", "callback_url": None}
        fields = fields | {"task": task, "route": route, "trace_id": caller.job.trace_id}
        envelope = Envelope.parse(fields)
    if not envelope.trace_id.strip():
        envelope.trace_id = offered_trace_id
    current = caller.job.current if caller else gateway.current
    return Job(fields | {"trace_id": envelope.trace_id}, envelope, current, caller)


def _sync_answer(record: TaskRecord) -> Response:
    status = 200
    if record.state != "succeeded":
        status = ReachError(**json.loads(record.answer or b"")["error"]).status
    return Response(record.answer, status, media_type="application/json")
