"""What the console's pages ask for. Internal: these routes change with the pages."""

import asyncio
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, FastAPI, Query, Request, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from router_model import RouteRequest
from router_model.schema.request import validated
from serving.api.feedback import label_decisions
from serving.api.schemas import DecisionId, Label
from serving.console.clusters import Clusterer
from serving.console.disagreements import disagreements
from serving.console.drift import drift
from serving.console.review import review_queue
from serving.console.traffic import traffic
from serving.platform.console import add_static_files
from serving.runtime.service import Service, json_of
from serving.store import labels

_MAX_AT_ONCE = 1000


class _Labelling(BaseModel):
    decision_ids: Annotated[list[DecisionId], Field(min_length=1, max_length=_MAX_AT_ONCE)]
    agent: Label


class _Undoing(BaseModel):
    label_ids: Annotated[
        list[Annotated[int, Field(ge=0, lt=2**63)]], Field(max_length=_MAX_AT_ONCE)
    ]


def add_console(app: FastAPI, service: Service) -> None:
    async def admit(request: Request) -> None:
        request.state.is_admin = service.keys.authorize_admin(request)

    api = APIRouter(prefix="/console/api", dependencies=[Depends(admit)], include_in_schema=False)
    _add_reading(api, service)
    _add_acting(api, service)
    app.include_router(api)
    add_static_files(app, __package__)


def _add_reading(api: APIRouter, service: Service) -> None:
    """FastAPI runs these in threads, since they are not `async`."""
    clusterer = Clusterer()

    @api.get("/overview")
    def overview() -> dict[str, Any]:
        router = service.live.router
        return {
            "model_version": router.manifest.model_version,
            "agents": [agent.name for agent in router.agents],
            "reload_error": service.live.error,
        }

    @api.get("/queue")
    def queue(limit: Annotated[int, Query(ge=1, le=200)] = 50) -> Response:
        with service.recorder.store.reading() as connection:
            return JSONResponse(review_queue(connection, limit))

    @api.get("/traffic")
    def traffic_page(hours: Annotated[int, Query(ge=1, le=24 * 366)] = 24) -> Response:
        with service.recorder.store.reading() as connection:
            seen = traffic(connection, hours)
            return JSONResponse(seen | {"drift": drift(connection, seen, service.live.bundle)})

    @api.get("/clusters")
    def clusters() -> Response:
        with service.recorder.store.reading() as connection:
            return JSONResponse(clusterer.clusters(connection, service.live.bundle))

    @api.get("/shadow")
    def shadow() -> dict[str, Any] | None:
        if service.shadow is None:
            return None
        live, other = (at.router.manifest for at in (service.live, service.shadow.live))
        with service.recorder.store.reading() as connection:
            return disagreements(connection, live.model_version, other.model_version)

    @api.get("/export")
    def export(form: Literal["jsonl", "csv"]) -> Response:
        text = "".join(labels.exported(service.recorder.store, form))
        return Response(text, media_type="application/octet-stream")


def _add_acting(api: APIRouter, service: Service) -> None:
    @api.post("/try")
    async def try_out(request: Request) -> dict[str, Any]:
        """Not traffic: neither counted nor recorded."""
        asked = RouteRequest.parse(json_of(await service.body_of(request)))
        router, is_admin = service.live.router, request.state.is_admin
        decision = await service.lanes.medium.run(
            request, lambda: router.route(asked, explain=True, split=True, reveal_examples=is_admin)
        )
        return decision.to_dict()

    @api.post("/label")
    async def label(request: Request) -> dict[str, list[int]]:
        given = validated(_Labelling, json_of(await service.body_of(request)))
        return {
            "label_ids": await label_decisions(service.recorder, given.decision_ids, given.agent)
        }

    @api.post("/undo")
    async def undo(request: Request) -> dict[str, int]:
        given = validated(_Undoing, json_of(await service.body_of(request)))
        store = service.recorder.store
        return {"undone": await asyncio.to_thread(labels.undo, store, given.label_ids)}
