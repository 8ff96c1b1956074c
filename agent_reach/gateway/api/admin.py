"""The routes that list what has happened, take feedback, take agents out and delete users."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import inf
from typing import Annotated, Any, Literal

import fastapi
from fastapi import Depends, FastAPI, Request, Response
from pydantic import BaseModel, ConfigDict

from agent_reach.gateway.api.requests import (
    AdminKey,
    AnyKey,
    OwnerScope,
    as_json,
    read_model,
    require_admin,
)
from agent_reach.gateway.dispatch.routing import has_service, pass_on
from agent_reach.gateway.runtime.deletion import delete_user
from agent_reach.gateway.runtime.gateway import Gateway
from agent_reach.gateway.runtime.task_search import TaskFilter
from agent_reach.gateway.storage.base import Position, Query, StateStore, position_of
from agent_reach.gateway.storage.tables import (
    ACTIONS,
    ALERTS,
    AUDIT,
    FEEDBACK,
    JSON_COLUMNS,
    SIGHTINGS,
    Table,
)
from agent_reach.gateway.telemetry.tracing import timeline
from agent_reach.protocol.envelope import Name
from server_platform.errors import ApiError

_Status = Literal["pending", "running", "succeeded", "partly_failed", "failed", "cancelled"]
_MAX_OFFLINE = 1000
_MAX_FEEDBACK = 1_000_000


@dataclass(frozen=True)
class Listing:
    query: Query
    limit: int

    def where(self, **equal: str | None) -> "Listing":
        present = {name: value for name, value in equal.items() if value is not None}
        return replace(self, query=replace(self.query, equal=present))

    def page(self, name: str, found: Sequence[tuple[Position, Any]]) -> dict[str, Any]:
        """`found` has one item more than the limit if there is a next page."""
        cursor = "{!r}:{}".format(*found[self.limit - 1][0]) if found[self.limit :] else None
        return {name: [item for _, item in found[: self.limit]], "next": cursor}

    async def read(self, name: str, store: StateStore, table: Table) -> dict[str, Any]:
        rows = await store.newest(table, self.limit + 1, self.query)
        for row in rows:
            row.update({key: json.loads(row[key]) for key in JSON_COLUMNS if row.get(key)})
        return self.page(name, [(position_of(row), row) for row in rows])


async def _listing(
    q: Annotated[str, fastapi.Query(max_length=256)] = "",
    before: float = inf,
    cursor: str | None = None,
    limit: Annotated[int, fastapi.Query(ge=1, le=1000)] = 100,
) -> Listing:
    bounds = [(inf, ""), (before, "")]  # NaN is never the least
    if cursor:
        at, _, row_id = cursor.partition(":")
        try:
            bounds.append((float(at), row_id))
        except ValueError:
            message = 'cursor: expected the "next" of an earlier page.'
            raise ApiError(422, "invalid_request", message) from None
    return Listing(Query(text=q, before=min(bounds)), limit)


ListingParameters = Annotated[Listing, fastapi.Depends(_listing)]


class _Label(BaseModel):
    model_config = ConfigDict(extra="forbid")

    decision_id: Name
    agent: Name
    labelled_by: Literal["model"] | None = None


def add_admin(app: FastAPI, gateway: Gateway) -> None:
    store, for_admins = gateway.store, [Depends(require_admin)]

    @app.get("/v1/tasks")
    async def tasks(
        owner: OwnerScope,
        listing: ListingParameters,
        status: _Status | None = None,
        agent: str | None = None,
        trace_id: str | None = None,
    ) -> Response:
        wanted = TaskFilter(listing.where(trace_id=trace_id, owner=owner).query, status, agent)
        found = await gateway.task_search.find(wanted, listing.limit + 1)
        return as_json(listing.page("tasks", found))

    @app.get("/v1/traces/{trace_id:path}")
    async def trace(trace_id: str, owner: OwnerScope) -> Response:
        return as_json({"spans": await timeline(store, trace_id, owner)})

    @app.get("/v1/audit")
    async def audit(
        owner: OwnerScope,
        listing: ListingParameters,
        user_id: str | None = None,
        trace_id: str | None = None,
        agent: str | None = None,
        tool: str | None = None,
        outcome: str | None = None,
    ) -> Response:
        listing = listing.where(
            user_id=user_id, trace_id=trace_id, agent=agent, tool=tool, outcome=outcome, owner=owner
        )
        return as_json(await listing.read("calls", store, AUDIT))

    @app.post("/v1/feedback")
    async def label(request: Request, caller: AnyKey) -> Response:
        fields = await read_model(request, _Label)
        if not has_service(gateway.config):
            message = "Feedback needs `router` to be the address of a service that has a store."
            raise ApiError(409, "no_store", message)
        body = fields.model_dump(exclude_none=True)
        return as_json(await pass_on(gateway.config, "POST", "/feedback", caller, body))

    @app.get("/v1/agents", dependencies=for_admins)
    async def agents() -> Response:
        return as_json({"agents": await _agents(gateway)})

    @app.api_route("/v1/suspensions/{agent:path}", methods=["PUT", "DELETE"])
    async def suspend(request: Request, agent: str, admin: AdminKey) -> Response:
        suspended = request.method == "PUT"
        if await gateway.suspensions.update(agent, suspended, admin.name):
            await store.record_action(admin, "take_out" if suspended else "put_back", agent)
        return as_json({"id": agent, "suspended": suspended})

    @app.delete("/v1/users/{user_id:path}")
    async def forget(user_id: str, admin: AdminKey) -> Response:
        await gateway.cluster.call_all("stop user", user_id)
        outcome = await delete_user(gateway.config, store, gateway.objects, user_id, admin)
        error = outcome["error"] and {"code": "ROUTER_FAILED", "message": outcome["error"]}
        return as_json(outcome | {"error": error}, 502 if error else 200)

    @app.get("/v1/alerts", dependencies=for_admins)
    async def alerts(listing: ListingParameters) -> Response:
        page = await listing.read("alerts", store, ALERTS)
        return as_json(page | {"alerts": [r["value"] | {"at": r["at"]} for r in page["alerts"]]})

    @app.get("/v1/actions", dependencies=for_admins)
    async def actions(
        listing: ListingParameters,
        operator: str | None = None,
        action: str | None = None,
        subject: str | None = None,
    ) -> Response:
        listing = listing.where(operator=operator, action=action, subject=subject)
        return as_json(await listing.read("actions", store, ACTIONS))

    @app.get("/v1/feedback", dependencies=for_admins)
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
