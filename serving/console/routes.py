"""The routes behind the console's pages. Internal: these routes change with the pages."""

import asyncio
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, FastAPI, Query, Request, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from router_model import RouteRequest
from router_model.schema.request import validated
from serving.api.feedback import label_decisions
from serving.api.schemas import DecisionId, Label
from serving.console.clusters import Clusterer
from serving.console.drift import drift
from serving.console.review import review_queue
from serving.console.traffic import traffic
from serving.platform.console import add_static_files
from serving.runtime.service import Service, parse_json
from serving.store import labels
from serving.store.export import as_lines, labelled_rows
from serving.store.shadow import disagreements

_MAX_IDS = 1000


class _LabelBody(BaseModel):
    decision_ids: Annotated[list[DecisionId], Field(min_length=1, max_length=_MAX_IDS)]
    agent: Label


class _UndoBody(BaseModel):
    label_ids: Annotated[list[Annotated[int, Field(ge=0, lt=2**63)]], Field(max_length=_MAX_IDS)]


def add_console(app: FastAPI, service: Service) -> None:
    async def guard(request: Request) -> None:
        request.state.is_admin = service.keys.authorize_admin(request)

    api = APIRouter(prefix="/console/api", dependencies=[Depends(guard)], include_in_schema=False)
    _add_queries(api, service)
    _add_actions(api, service)
    app.include_router(api)
    add_static_files(app, __package__)


def _add_queries(api: APIRouter, service: Service) -> None:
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
            totals = traffic(connection, hours)
            return JSONResponse(totals | {"drift": drift(connection, totals, service.live.bundle)})

    @api.get("/clusters")
    def clusters() -> Response:
        with service.recorder.store.reading() as connection:
            return JSONResponse(clusterer.clusters(connection, service.live.bundle))

    @api.get("/shadow")
    def shadow() -> dict[str, Any] | None:
        if service.shadow is None:
            return None
        live, other = service.live.router.manifest, service.shadow.live.router.manifest
        with service.recorder.store.reading() as connection:
            return disagreements(connection, live.model_version, other.model_version)

    @api.get("/export")
    def export(form: Literal["jsonl", "csv"]) -> Response:
        rows = labelled_rows(service.recorder.store, service.live.router.policy.labels)
        text = "".join(as_lines(rows, form))
        return Response(text, media_type="application/octet-stream")


def _add_actions(api: APIRouter, service: Service) -> None:
    @api.post("/try")
    async def try_out(request: Request) -> dict[str, Any]:
        """This is not live traffic, so it is neither counted nor recorded."""
        route_request = RouteRequest.parse(parse_json(await service.read_body(request)))
        options = {"explain": True, "split": True, "reveal_examples": request.state.is_admin}
        route = partial(service.live.router.route, route_request, **options)
        return (await service.queues.medium.run(request, route)).to_dict()

    @api.post("/label")
    async def label(request: Request) -> dict[str, list[int]]:
        body = validated(_LabelBody, parse_json(await service.read_body(request)))
        label_ids = await label_decisions(service, body.decision_ids, labels.Label(body.agent))
        return {"label_ids": label_ids}

    @api.post("/undo")
    async def undo(request: Request) -> dict[str, int]:
        body = validated(_UndoBody, parse_json(await service.read_body(request)))
        store = service.recorder.store
        return {"undone": await asyncio.to_thread(labels.undo, store, body.label_ids)}
