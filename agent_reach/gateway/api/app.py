"""The gateway's routes, put together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.requests import HTTPConnection

from agent_reach.gateway.api.access import as_json
from agent_reach.gateway.api.admin import add_operating
from agent_reach.gateway.api.objects import add_objects
from agent_reach.gateway.api.relay import Relay
from agent_reach.gateway.api.tasks import add_tasks
from agent_reach.gateway.api.tools import add_tools
from agent_reach.gateway.api.websocket import add_broker
from agent_reach.gateway.console.routes import add_console
from agent_reach.gateway.runtime.gateway import Gateway
from agent_reach.protocol.envelope import answer
from agent_reach.protocol.errors import ReachError
from serving.platform.errors import HANDLED_ERRORS, to_api_error
from serving.platform.metrics import Metrics
from serving.platform.tracing import TracingMiddleware


def create_app(gateway: Gateway, console_port: int | None) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        async with gateway.running():
            yield

    app, metrics = FastAPI(lifespan=lifespan, openapi_url=None), Metrics()
    for add_routes in (add_tasks, add_broker, add_tools, add_objects, add_operating):
        add_routes(app, gateway)
    add_console(app, gateway, console_port)

    @app.get("/healthz")
    async def healthz() -> Response:
        return as_json({"status": "ok"})

    @app.get("/readyz")
    async def readyz() -> Response:
        ready = gateway.cluster.is_reachable
        fields = {"status": "ready" if ready else "store_unavailable"}
        return as_json(
            fields | {"config_current": not gateway.followed.error}, 200 if ready else 503
        )

    @app.get("/metrics")
    async def prometheus(request: Request) -> Response:
        gateway.keys.authenticate(request)
        return Response(metrics.render(), media_type=CONTENT_TYPE_LATEST)

    for kind in (ReachError, *HANDLED_ERRORS):
        app.add_exception_handler(kind, _failure)
    app.add_middleware(TracingMiddleware, metrics=metrics)
    app.add_middleware(Relay, gateway=gateway)
    return app


async def _failure(request: HTTPConnection, error: Exception) -> Response:
    """Every refusal has the shape of a failed task."""
    if isinstance(error, ReachError):
        status = error.status
    else:
        refusal = to_api_error(error)
        status, error = refusal.status_code, ReachError(refusal.code.upper(), refusal.detail)
    trace_id, task_id = getattr(
        request.state, "task", (getattr(request.state, "trace_id", None), None)
    )
    response = as_json(answer(trace_id, task_id, error), status)
    if status == 503:
        response.headers["Retry-After"] = "1"
    return response
