"""The routes that list agents, tasks, alerts, actions and traces, and take agents out."""

import json
from typing import Any, Literal

from fastapi import APIRouter, Depends, FastAPI, Request, Response

from agent_reach.gateway.api.access import as_json, require_caller, require_operator
from agent_reach.gateway.api.admin.listing import ListingParameters
from agent_reach.gateway.api.admin.workflows import add_workflows
from agent_reach.gateway.runtime.gateway import Gateway
from agent_reach.gateway.runtime.task_search import TaskFilter
from agent_reach.gateway.storage.tables import ACTIONS, ALERTS, FEEDBACK, SIGHTINGS
from agent_reach.gateway.telemetry.timeline import timeline

_Status = Literal["pending", "running", "succeeded", "partly_failed", "failed", "cancelled"]
_MAX_OFFLINE = 1000
_MAX_FEEDBACK = 1_000_000


def add_admin(app: FastAPI, gateway: Gateway) -> None:
    async def authorize(request: Request) -> None:
        require_caller(gateway, request)
        await gateway.store.flush()  # the response must include the latest writes

    api = APIRouter(prefix="/v1", dependencies=[Depends(authorize)])
    _add_monitoring(api, gateway)
    add_workflows(api, gateway)
    app.include_router(api)


def _add_monitoring(api: APIRouter, gateway: Gateway) -> None:
    store = gateway.store

    @api.get("/agents")
    async def agents() -> Response:
        return as_json({"agents": await _agents(gateway)})

    @api.api_route("/suspensions/{agent:path}", methods=["PUT", "DELETE"])
    async def suspend(request: Request, agent: str) -> Response:
        operator, suspended = require_operator(gateway, request), request.method == "PUT"
        if await gateway.suspensions.update(agent, suspended, operator.name):
            await operator.record("take_out" if suspended else "put_back", agent)
        return as_json({"id": agent, "suspended": suspended})

    @api.get("/tasks")
    async def tasks(
        listing: ListingParameters,
        status: _Status | None = None,
        agent: str | None = None,
        trace_id: str | None = None,
    ) -> Response:
        wanted = TaskFilter(listing.where(trace_id=trace_id).query, status, agent)
        found = await gateway.task_search.find(wanted, listing.limit + 1)
        return as_json(listing.page("tasks", found))

    @api.get("/alerts")
    async def alerts(listing: ListingParameters) -> Response:
        page = await listing.read("alerts", store, ALERTS)
        return as_json(page | {"alerts": [r["value"] | {"at": r["at"]} for r in page["alerts"]]})

    @api.get("/actions")
    async def actions(
        listing: ListingParameters,
        operator: str | None = None,
        action: str | None = None,
        subject: str | None = None,
    ) -> Response:
        listing = listing.where(operator=operator, action=action, subject=subject)
        return as_json(await listing.read("actions", store, ACTIONS))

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
    for name in suspended:
        found[name]["suspension"] = gateway.suspensions.describe(name)
    return [{"id": name, "suspended": name in suspended} | found[name] for name in sorted(found)]
