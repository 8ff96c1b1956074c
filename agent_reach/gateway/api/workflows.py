"""The routes that list, check, save and run workflows."""

import hashlib
from functools import partial
from typing import Any

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from pydantic import BaseModel, ConfigDict
from pydantic_core import to_json

from agent_reach.gateway.api.requests import AdminKey, as_json, read_json, require_admin
from agent_reach.gateway.core.job import Job
from agent_reach.gateway.dispatch.workflow_schema import Definition
from agent_reach.gateway.runtime.gateway import Gateway
from agent_reach.protocol.envelope import VERSION, Name, new_id, validate
from agent_reach.protocol.errors import ReachError
from agent_reach.protocol.json_codec import decode_json
from server_platform.limits import read_body

_MAX_WORKFLOW_BYTES = 1 << 18


class _Run(BaseModel):
    model_config = ConfigDict(extra="forbid")

    task_id: Name
    workflow: Any
    input: Any
    user_id: Name | None = None


def add_workflows(app: FastAPI, gateway: Gateway) -> None:
    workflows, store = gateway.workflows, gateway.store
    api = APIRouter(prefix="/v1", dependencies=[Depends(require_admin)])

    async def read_definition(request: Request, **overrides: str) -> Definition:
        fields = decode_json(await read_body(request, _MAX_WORKFLOW_BYTES))
        return Definition.parse(fields | overrides if isinstance(fields, dict) else fields)

    @api.get("/workflows")
    async def listed() -> Response:
        return as_json({"workflows": await workflows.list_all()})

    @api.post("/workflow-checks")
    async def check(request: Request) -> Response:
        """This route validates a definition without saving it."""
        return as_json({"needs": (await read_definition(request)).needs})

    @api.post("/workflow-runs")
    async def run(request: Request, admin: AdminKey) -> Response:
        """This route starts an async task from a definition, and records who did."""
        body, size = await read_json(request)
        wanted = validate(_Run, body)
        name = Definition.parse(wanted.workflow).name
        task = {"id": wanted.task_id, "input": wanted.input, "context": {"user_id": wanted.user_id}}
        fields = {"protocol_version": VERSION, "trace_id": new_id("tr"), "task": task}
        fields["route"] = {"workflow": wanted.workflow, "mode": "async"}
        job = Job(fields, gateway.watched.value, owner=admin.name, size=size)
        record = await gateway.tasks.submit(job)
        if record.trace_id == job.trace_id:  # else it is a repeat
            await store.record_action(
                admin, "run_workflow", name, trace_id=job.trace_id, user_id=wanted.user_id
            )
        return as_json(record.to_dict(), 202)

    @api.api_route("/workflows/{name:path}", methods=["GET", "PUT", "DELETE"])
    async def workflow(request: Request, name: str, admin: AdminKey) -> Response:
        check = partial(_check_preconditions, request)
        if request.method == "DELETE":
            await workflows.delete(name, check)
            await store.record_action(admin, "delete_workflow", name)
            return as_json({"deleted": name})
        if request.method == "PUT":
            fields = await workflows.save(await read_definition(request, name=name), check)
            await store.record_action(admin, "save_workflow", name, version=fields["version"])
        else:
            fields = await workflows.get(name)
        response = as_json(fields)
        response.headers["ETag"] = _etag(fields)
        return response

    app.include_router(api)


def _etag(fields: dict[str, Any]) -> str:
    """The version would not do, since it begins again at 1 after a deletion."""
    return f'"{hashlib.sha256(to_json(fields)).hexdigest()[:20]}"'


def _check_preconditions(request: Request, stored: dict[str, Any] | None) -> None:
    """A weak tag counts too, since a proxy that compresses the answer weakens its tag."""

    def is_named(tags: str) -> bool:
        return stored is not None and (tags == "*" or _etag(stored) in tags)

    wanted, unwanted = map(request.headers.get, ("if-match", "if-none-match"))
    if (wanted is not None and not is_named(wanted)) or (unwanted and is_named(unwanted)):
        now = f"is now at version {stored['version']}" if stored else "has been deleted"
        raise ReachError("WORKFLOW_CONFLICT", f"The workflow {now}. Read it again.")
