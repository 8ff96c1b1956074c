"""The console's files. Its data comes from the operator's routes."""

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.responses import RedirectResponse

from agent_reach.gateway.api.access import admit_caller, as_json
from agent_reach.gateway.runtime.gateway import Gateway
from agent_reach.protocol.errors import ReachError
from serving.platform.console import add_static_files


def add_console(app: FastAPI, gateway: Gateway, port: int | None) -> None:
    async def on_its_port(request: Request) -> None:
        if request.scope["server"][1] != port:
            raise ReachError("NOT_FOUND", "The console is not on this port.")

    pages = APIRouter(dependencies=[Depends(on_its_port)])
    add_static_files(pages, __package__)

    @pages.get("/")
    async def root() -> Response:
        return RedirectResponse("console")

    @pages.get("/console/api/overview")
    async def overview(request: Request) -> Response:
        admit_caller(gateway, request)
        replicas = 1 + len(gateway.cluster.others)
        return as_json({"replicas": replicas, "reload_error": gateway.followed.error})

    app.include_router(pages)
