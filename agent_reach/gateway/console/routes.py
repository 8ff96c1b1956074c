"""The console's static files. Its data comes from the admin routes."""

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.responses import RedirectResponse

from agent_reach.gateway.api.access import as_json, require_caller
from agent_reach.gateway.runtime.gateway import Gateway
from agent_reach.protocol.errors import ReachError
from serving.platform.console import add_static_files


def add_console(app: FastAPI, gateway: Gateway, port: int | None) -> None:
    async def require_console_port(request: Request) -> None:
        if request.scope["server"][1] != port:
            raise ReachError("NOT_FOUND", "The console is not on this port.")

    pages = APIRouter(dependencies=[Depends(require_console_port)])
    add_static_files(pages, __package__)

    @pages.get("/")
    async def root() -> Response:
        return RedirectResponse("console")

    @pages.get("/console/api/overview")
    async def overview(request: Request) -> Response:
        require_caller(gateway, request)
        replicas = 1 + len(gateway.cluster.peers)
        return as_json({"replicas": replicas, "reload_error": gateway.watched.error})

    app.include_router(pages)
