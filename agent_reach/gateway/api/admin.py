"""The admin routes, which the console uses too."""

import json
from typing import Annotated, Any

from fastapi import APIRouter, Depends, FastAPI, Query, Request, Response

from agent_reach.gateway.api.access import as_json, require_caller
from agent_reach.gateway.core.records import TaskRecord
from agent_reach.gateway.dispatch.workflow_schema import Definition
from agent_reach.gateway.runtime.gateway import Gateway
from agent_reach.gateway.storage.tables import ALERTS, FEEDBACK, SIGHTINGS, TASKS
from agent_reach.gateway.telemetry.timeline import timeline
from agent_reach.protocol.json_codec import decode_json
from serving.platform.limits import read_body

_Limit = Annotated[int, Query(ge=1, le=1000)]
_MAX_WORKFLOW_BYTES = 1 << 18
_MAX_OFFLINE = 1000
_MAX_FEEDBACK = 1_000_000


def add_admin(app: FastAPI, gateway: Gateway) -> None:
    async def authorize(request: Request) -> None:
        require_caller(gateway, request)
        await gateway.store.flush()  # the response must include the latest writes

    api = APIRouter(prefix="/v1", dependencies=[Depends(authorize)])
    _add_monitoring(api, gateway)
    _add_workflows(api, gateway)
    app.include_router(api)


def _add_monitoring(api: APIRouter, gateway: Gateway) -> None:
    store = gateway.store

    @api.get("/agents")
    async def agents() -> Response:
        return as_json({"agents": await _agents(gateway)})

    @api.api_route("/suspensions/{agent:path}", methods=["PUT", "DELETE"])
    async def suspend(request: Request, agent: str) -> Response:
        await gateway.suspensions.update(agent, request.method == "PUT")
        return as_json({"id": agent, "suspended": request.method == "PUT"})

    @api.get("/tasks")
    async def tasks(limit: _Limit = 100) -> Response:
        stored = [TaskRecord(**row) for row in await store.newest(TASKS, limit)]
        records = {record.id: record for record in stored + gateway.tasks.running()}.values()
        newest = sorted(records, key=lambda record: -record.at)[:limit]
        return as_json({"tasks": [record.to_dict() | {"output": None} for record in newest]})

    @api.get("/alerts")
    async def alerts(limit: _Limit = 100) -> Response:
        rows = await store.newest(ALERTS, limit)
        return as_json({"alerts": [json.loads(row["value"]) | {"at": row["at"]} for row in rows]})

    @api.get("/traces/{trace_id:path}")
    async def trace(trace_id: str) -> Response:
        return as_json({"spans": await timeline(store, trace_id)})

    @api.get("/feedback")
    async def feedback() -> Response:
        rows = reversed(await store.newest(FEEDBACK, _MAX_FEEDBACK))
        lines = b"".join(row["row"] + b"\n" for row in rows)
        return Response(lines, media_type="application/jsonl")


async def _agents(gateway: Gateway) -> list[dict[str, Any]]:
    found: dict[str, dict[str, Any]] = {
        row["id"]: json.loads(row["value"]) | {"status": "offline", "seen_at": row["at"]}
        for row in await gateway.store.newest(SIGHTINGS, _MAX_OFFLINE)
    }
    statuses = await gateway.health.statuses(gateway.config)
    found |= {name: {"status": status} for name, status in statuses.items()}
    for agent in gateway.registry.agents.values():
        registration = agent.registration.model_dump(exclude={"instance", "capability_file"})
        found[agent.id] = registration | {
            "status": "breaker_open" if agent.breaker.is_open else "online",
            "running": agent.running,
            "queued": gateway.registry.queued(agent),
            "replica": agent.replica,
        }
    suspended = gateway.suspensions.agents
    found |= {name: {"status": "offline"} for name in suspended - found.keys()}
    return [{"id": name, "suspended": name in suspended} | found[name] for name in sorted(found)]


def _add_workflows(api: APIRouter, gateway: Gateway) -> None:
    workflows = gateway.workflows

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

    @api.api_route("/workflows/{name:path}", methods=["GET", "PUT", "DELETE"])
    async def workflow(request: Request, name: str) -> Response:
        if request.method == "PUT":
            return as_json(await workflows.save(await read_definition(request, name=name)))
        if request.method == "DELETE":
            await workflows.delete(name)
            return as_json({"deleted": name})
        return as_json(await workflows.get(name))
