"""The routes behind the console's pages. Internal: these routes change with the pages."""

import time
from dataclasses import asdict
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, FastAPI, Query, Request, Response
from fastapi.responses import JSONResponse

from router_model import RouteRequest
from server_platform.console import add_static_files
from serving.console.drift import drift
from serving.console.labelling.routes import MAX_ID, add_labelling_routes
from serving.console.shadow import disagreements
from serving.console.traffic import traffic
from serving.runtime.sample import measure
from serving.runtime.service import Service
from serving.store.export import as_lines, labelled_rows

_MAX_HOURS = 24 * 366


def add_console(app: FastAPI, service: Service) -> None:
    async def guard(request: Request) -> None:
        request.state.is_admin = service.keys.authorize_admin(request).name is not None

    api = APIRouter(prefix="/console/api", dependencies=[Depends(guard)], include_in_schema=False)
    _add_queries(api, service)
    add_labelling_routes(api, service)

    @api.post("/try")
    async def try_out(request: Request) -> dict[str, Any]:
        """This is not live traffic, so it is neither counted nor recorded."""
        route_request = await service.read_json(request, RouteRequest.parse)
        options = {"explain": True, "split": True, "reveal_examples": request.state.is_admin}
        route = partial(service.live.router.route, route_request, **options)
        return (await service.queues.medium.run(request, route)).to_dict()

    app.include_router(api)
    add_static_files(app, __package__)


def _add_queries(api: APIRouter, service: Service) -> None:
    """FastAPI runs these in threads, since they are not `async`."""

    @api.get("/overview")
    def overview() -> dict[str, Any]:
        router = service.live.router
        return {
            "model_version": router.manifest.model_version,
            "rule_agents": sorted(router.policy.rules.agents),
            "reload_error": service.live.error,
        }

    @api.get("/traffic")
    def traffic_page(hours: Annotated[float, Query(ge=0, le=_MAX_HOURS)] = 24) -> Response:
        bundle = service.live.bundle
        with service.recorder.store.reading() as connection:
            totals = traffic(connection, time.time() - 3600 * hours)
            totals["drift"] = drift(connection, totals, bundle)
            sample = measure(connection, bundle)
        totals["sample"] = asdict(sample) | {
            "precision": sample.precision,
            "verdict": sample.verdict,
        }
        return JSONResponse(totals)

    @api.get("/shadow")
    def shadow(before: Annotated[int, Query(ge=0, le=MAX_ID)] = MAX_ID) -> dict[str, Any] | None:
        if service.shadow is None:
            return None
        live, other = service.live.router.manifest, service.shadow.live.router.manifest
        with service.recorder.store.reading() as connection:
            return disagreements(connection, live.model_version, other.model_version, before)

    @api.get("/export")
    def export(form: Literal["jsonl", "csv"]) -> Response:
        rows = labelled_rows(service.recorder.store, service.live.router.policy.labels)
        return Response("".join(as_lines(rows, form)), media_type="application/octet-stream")
