"""The routes that list what has happened, take feedback, take agents out and delete users."""

import json
from typing import Any, Literal

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from pydantic import BaseModel, ConfigDict

from agent_reach.gateway.api.admin.listing import ListingParameters
from agent_reach.gateway.api.admin.workflows import add_workflows
from agent_reach.gateway.api.requests import (
    MAX_SMALL_BODY,
    as_json,
    owner_scope,
    require_admin,
    require_key,
)
from agent_reach.gateway.runtime.deletion import delete_user
from agent_reach.gateway.runtime.gateway import Gateway
from agent_reach.gateway.runtime.routing_service import has_service, pass_on
from agent_reach.gateway.runtime.task_search import TaskFilter
from agent_reach.gateway.storage.tables import ACTIONS, ALERTS, FEEDBACK, SIGHTINGS
from agent_reach.gateway.telemetry.events import record_action
from agent_reach.gateway.telemetry.tracing import timeline
from agent_reach.protocol.envelope import Name
from agent_reach.protocol.json_codec import decode_json
from router_model.schema.request import validated
from server_platform.errors import ApiError
from server_platform.limits import read_body

_Status = Literal["pending", "running", "succeeded", "partly_failed", "failed", "cancelled"]
_MAX_OFFLINE = 1000
_MAX_FEEDBACK = 1_000_000


class _Label(BaseModel):
    model_config = ConfigDict(extra="forbid")

    decision_id: Name
    agent: Name
    labelled_by: Literal["model"] | None = None


def add_admin(app: FastAPI, gateway: Gateway) -> None:
    async def authorize(request: Request) -> None:
        require_admin(gateway, request)
        await gateway.store.flush()  # the response must include the latest writes

    api = APIRouter(prefix="/v1", dependencies=[Depends(authorize)])
    _add_for_any_key(app, gateway)
    _add_for_admins(api, gateway)
    add_workflows(api, gateway)
    app.include_router(api)


def _add_for_any_key(app: FastAPI, gateway: Gateway) -> None:
    @app.get("/v1/tasks")
    async def tasks(
        request: Request,
        listing: ListingParameters,
        status: _Status | None = None,
        agent: str | None = None,
        trace_id: str | None = None,
    ) -> Response:
        owner = owner_scope(require_key(gateway, request))
        wanted = TaskFilter(listing.where(trace_id=trace_id, owner=owner).query, status, agent)
        found = await gateway.task_search.find(wanted, listing.limit + 1)
        return as_json(listing.page("tasks", found))

    @app.get("/v1/traces/{trace_id:path}")
    async def trace(request: Request, trace_id: str) -> Response:
        owner = owner_scope(require_key(gateway, request))
        await gateway.store.flush()
        return as_json({"spans": await timeline(gateway.store, trace_id, owner)})

    @app.post("/v1/feedback")
    async def label(request: Request) -> Response:
        caller = require_key(gateway, request)
        given = validated(_Label, decode_json(await read_body(request, MAX_SMALL_BODY)))
        if not has_service(gateway.config):
            message = "Feedback needs `router` to be the address of a service that has a store."
            raise ApiError(409, "no_store", message)
        body = given.model_dump(exclude_none=True)
        return as_json(await pass_on(gateway.config, "POST", "/feedback", caller, body))


def _add_for_admins(api: APIRouter, gateway: Gateway) -> None:
    store = gateway.store

    @api.get("/agents")
    async def agents() -> Response:
        return as_json({"agents": await _agents(gateway)})

    @api.api_route("/suspensions/{agent:path}", methods=["PUT", "DELETE"])
    async def suspend(request: Request, agent: str) -> Response:
        admin, suspended = require_admin(gateway, request), request.method == "PUT"
        if await gateway.suspensions.update(agent, suspended, admin.name):
            await record_action(store, admin, "take_out" if suspended else "put_back", agent)
        return as_json({"id": agent, "suspended": suspended})

    @api.delete("/users/{user_id:path}")
    async def forget(request: Request, user_id: str) -> Response:
        admin = require_admin(gateway, request)
        await gateway.cluster.call_all("stop user", user_id)
        outcome = await delete_user(gateway.config, store, gateway.objects, user_id, admin)
        error = outcome["error"] and {"code": "ROUTER_FAILED", "message": outcome["error"]}
        return as_json(outcome | {"error": error}, 502 if error else 200)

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
        registration = agent.registration.model_dump(
            exclude={"instance", "capability_file", "calls_only"}
        )
        found[agent.id] = registration | {
            "status": "breaker_open" if agent.breaker.is_open else "online",
            "running": agent.running,
            "queued": gateway.registry.queued(agent),
            "replica": agent.replica,
        }
    suspended = gateway.suspensions.agents
    for name, details in suspended.items():
        found.setdefault(name, {"status": "offline"})["suspension"] = details
    return [{"id": name, "suspended": name in suspended} | found[name] for name in sorted(found)]
