"""The FastAPI application, with its health and metrics routes."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from fastapi import FastAPI, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST

from agent_reach.gateway.api.admin.routes import add_admin
from agent_reach.gateway.api.chat.routes import add_chat
from agent_reach.gateway.api.objects import add_objects
from agent_reach.gateway.api.relay import RelayMiddleware
from agent_reach.gateway.api.requests import LargeBodyGate, as_json, error_response
from agent_reach.gateway.api.tasks import add_tasks
from agent_reach.gateway.api.tools import add_tools
from agent_reach.gateway.api.websocket import add_websocket
from agent_reach.gateway.runtime.gateway import Gateway
from agent_reach.protocol.errors import ReachError
from server_platform.errors import HANDLED_ERRORS
from server_platform.limits import BodyBudgetMiddleware
from server_platform.telemetry import Metrics, TracingMiddleware


def create_app(gateway: Gateway) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        async with gateway.running():
            yield

    # FastAPI's own telemetry could export a request's text.
    quiet: Any = dict.fromkeys(("tracing", "metrics", "logs"), False)
    app, metrics = FastAPI(lifespan=lifespan, openapi_url=None, telemetry=quiet), Metrics()
    app.state.large_bodies = LargeBodyGate()
    for add_routes in (add_tasks, add_chat, add_websocket, add_tools, add_objects, add_admin):
        add_routes(app, gateway)

    @app.get("/healthz")
    async def healthz() -> Response:
        return as_json({"status": "ok"})

    @app.get("/readyz")
    async def readyz() -> Response:
        ready, is_current = await gateway.is_ready(), not gateway.watched.error
        status = "ready" if ready else "store_unavailable"
        return as_json({"status": status, "config_current": is_current}, 200 if ready else 503)

    @app.get("/metrics")
    async def prometheus(request: Request) -> Response:
        gateway.keys.authenticate(request)
        return Response(metrics.render(), media_type=CONTENT_TYPE_LATEST)

    for kind in (ReachError, *HANDLED_ERRORS):
        app.add_exception_handler(kind, error_response)
    app.add_middleware(TracingMiddleware, metrics=metrics)
    app.add_middleware(RelayMiddleware, gateway=gateway)
    app.add_middleware(BodyBudgetMiddleware, max_bytes=gateway.config.max_buffered_bytes)
    return app
