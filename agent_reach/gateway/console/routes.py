"""The console's static files. Its data comes from the admin routes."""

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.responses import RedirectResponse

from agent_reach.gateway.api.access import as_json, require_caller, require_operator
from agent_reach.gateway.console.trace_view import trace_view
from agent_reach.gateway.runtime.gateway import Gateway
from agent_reach.protocol.errors import ReachError
from server_platform.console import add_static_files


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
        name, replicas = require_operator(gateway, request).name, 1 + len(gateway.cluster.peers)
        reload_error = gateway.watched.error
        return as_json({"operator": name, "replicas": replicas, "reload_error": reload_error})

    @pages.get("/console/api/trace")
    async def trace(request: Request, id: str) -> Response:
        require_caller(gateway, request)
        return as_json(await trace_view(gateway, id))

    app.include_router(pages)
