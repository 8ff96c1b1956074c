"""The routes of an operator, which the admin console uses too."""

import json
from typing import Annotated, Any

from fastapi import APIRouter, Depends, FastAPI, Query, Request, Response

from agent_reach.gateway.api.access import admit_caller, as_json
from agent_reach.gateway.core.records import TaskRecord
from agent_reach.gateway.dispatch.workflow_schema import Definition
from agent_reach.gateway.runtime.gateway import Gateway
from agent_reach.gateway.storage.tables import ALERTS, FEEDBACK, SIGHTINGS, TASKS
from agent_reach.gateway.telemetry.timeline import timeline
from agent_reach.protocol.envelope import decoded
from serving.platform.limits import read_body

_Limit = Annotated[int, Query(ge=1, le=1000)]
_MAX_WORKFLOW_BYTES = 1 << 18
_MAX_OFFLINE = 1000
_MAX_FEEDBACK = 1_000_000


def add_operating(app: FastAPI, gateway: Gateway) -> None:
    async def admit(request: Request) -> None:
        admit_caller(gateway, request)
        await gateway.state.flush()  # so that what has just happened is seen

    api = APIRouter(prefix="/v1", dependencies=[Depends(admit)])
    _add_watching(api, gateway)
    _add_workflows(api, gateway)
    app.include_router(api)


def _add_watching(api: APIRouter, gateway: Gateway) -> None:
    state = gateway.state

    @api.get("/agents")
    async def agents() -> Response:
        return as_json({"agents": await _agents(gateway)})

    @api.api_route("/suspensions/{agent:path}", methods=["PUT", "DELETE"])
    async def suspend(request: Request, agent: str) -> Response:
        await gateway.oversight.set_suspended(agent, request.method == "PUT")
        return as_json({"id": agent, "suspended": request.method == "PUT"})

    @api.get("/tasks")
    async def tasks(limit: _Limit = 100) -> Response:
        stored = [TaskRecord(**row) for row in await state.newest(TASKS, limit)]
        records = {record.id: record for record in stored + gateway.tasks.running()}.values()
        newest = sorted(records, key=lambda record: -record.at)[:limit]
        return as_json({"tasks": [record.to_dict() | {"output": None} for record in newest]})

    @api.get("/alerts")
    async def alerts(limit: _Limit = 100) -> Response:
        rows = await state.newest(ALERTS, limit)
        return as_json({"alerts": [json.loads(row["value"]) | {"at": row["at"]} for row in rows]})

    @api.get("/traces/{trace_id:path}")
    async def trace(trace_id: str) -> Response:
        return as_json({"spans": await timeline(state, trace_id)})

    @api.get("/feedback")
    async def feedback() -> Response:
        rows = reversed(await state.newest(FEEDBACK, _MAX_FEEDBACK))
        return Response(
            b"".join(row["row"] + b"\n" for row in rows), media_type="application/jsonl"
        )


async def _agents(gateway: Gateway) -> list[dict[str, Any]]:
    """Whether a listed agent is up shows only when it is called, so its status is "listed"."""
    found: dict[str, dict[str, Any]] = {
        row["id"]: json.loads(row["value"]) | {"status": "offline", "seen_at": row["at"]}
        for row in await gateway.state.newest(SIGHTINGS, _MAX_OFFLINE)
    }
    found |= {name: {"status": "listed"} for name in gateway.config.agents}
    for member in gateway.roster.members.values():
        said = member.registration.model_dump(exclude={"instance", "capability_file"})
        found[member.id] = said | {
            "status": "breaker_open" if member.is_open else "online",
            "running": member.running,
            "queued": gateway.roster.queued(member),
            "replica": member.replica,
        }
    out = gateway.oversight.suspended
    found |= {name: {"status": "offline"} for name in out - found.keys()}
    return [{"id": name, "suspended": name in out} | found[name] for name in sorted(found)]


def _add_workflows(api: APIRouter, gateway: Gateway) -> None:
    workflows = gateway.workflows

    async def definition_in(request: Request, **given: str) -> Definition:
        fields = decoded(await read_body(request, _MAX_WORKFLOW_BYTES))
        return Definition.parse(fields | given if isinstance(fields, dict) else fields)

    @api.get("/workflows")
    async def listed() -> Response:
        return as_json({"workflows": await workflows.listed()})

    @api.post("/workflow-checks")
    async def check(request: Request) -> Response:
        """Saves nothing."""
        return as_json({"needs": (await definition_in(request)).needs})

    @api.api_route("/workflows/{name:path}", methods=["GET", "PUT", "DELETE"])
    async def workflow(request: Request, name: str) -> Response:
        if request.method == "PUT":
            return as_json(await workflows.save(await definition_in(request, name=name)))
        if request.method == "DELETE":
            await workflows.delete(name)
            return as_json({"deleted": name})
        return as_json(await workflows.stored(name))
