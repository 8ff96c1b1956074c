"""The gateway as a web app, and its process."""

import asyncio
import logging.config
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.responses import StreamingResponse
from filelock import FileLock, Timeout
from prometheus_client import CONTENT_TYPE_LATEST

from agent_reach.envelope import answer
from agent_reach.errors import ReachError
from agent_reach.gateway.gateway import Gateway
from agent_reach.gateway.http_tasks import add_tasks, admit_caller, as_json, pass_of
from agent_reach.gateway.http_tools import add_tools
from agent_reach.gateway.timeline import timeline
from router_model import InputError
from serving.errors import REFUSED, refusal_of
from serving.json_log import LOG_CONFIG
from serving.metrics import Metrics
from serving.server import SERVER_OPTIONS, check_address, exit_quietly_on_signals
from serving.tracing import Tracing


def run_gateway(path: Path, host: str, port: int, *, no_auth: bool) -> None:
    logging.config.dictConfig(LOG_CONFIG)
    check_address(host, port)
    reachable = socket.gethostname() if host in ("0.0.0.0", "::") else host
    own_url = f"http://[{reachable}]:{port}" if ":" in reachable else f"http://{reachable}:{port}"
    gateway = Gateway(path, host, own_url, no_auth=no_auth)
    state = gateway.current.setup.state_file
    exit_quietly_on_signals()
    try:
        # Two gateways on one file would each take up the other's tasks.
        with FileLock(f"{state}.lock", timeout=2):
            uvicorn.run(create_app(gateway), host=host, port=port, **SERVER_OPTIONS)
    except Timeout:
        raise InputError(
            f"{state}: another gateway is using it. Give each its own state."
        ) from None


def create_app(gateway: Gateway) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        async with gateway.running():
            yield

    app, metrics = FastAPI(lifespan=lifespan, openapi_url=None), Metrics()
    add_tasks(app, gateway)
    add_tools(app, gateway)

    @app.get("/v1/objects/{object_id}")
    async def large_output(request: Request, object_id: str) -> Response:
        pass_of(gateway, request)
        chunks = await asyncio.to_thread(gateway.objects.read, object_id)
        return StreamingResponse(chunks, media_type="application/json")

    @app.get("/v1/traces/{trace_id:path}")
    async def trace(request: Request, trace_id: str) -> Response:
        admit_caller(gateway, request)
        await gateway.state.flush()
        return as_json({"spans": await asyncio.to_thread(timeline, gateway.state, trace_id)})

    @app.get("/v1/feedback")
    async def feedback(request: Request) -> Response:
        admit_caller(gateway, request)
        await gateway.state.flush()
        rows = await asyncio.to_thread(gateway.state.read, "SELECT row FROM feedback ORDER BY at")
        return Response(b"".join(row[0] + b"\n" for row in rows), media_type="application/jsonl")

    @app.get("/healthz")
    async def healthz() -> Response:
        return as_json({"status": "ok"})

    @app.get("/readyz")
    async def readyz() -> Response:
        return as_json({"status": "ready", "config_current": gateway.followed.error is None})

    @app.get("/metrics")
    async def prometheus(request: Request) -> Response:
        gateway.keys.admit(request)
        return Response(metrics.render(), media_type=CONTENT_TYPE_LATEST)

    for kind in (ReachError, *REFUSED):
        app.add_exception_handler(kind, _failure)
    app.add_middleware(Tracing, metrics=metrics)
    return app


async def _failure(request: Request, error: Exception) -> Response:
    """Every refusal has the shape of a failed task."""
    if isinstance(error, ReachError):
        status = error.status
    else:
        refusal = refusal_of(error)
        status, error = refusal.status_code, ReachError(refusal.code.upper(), refusal.detail)
    trace_id, task_id = getattr(request.state, "task", (request.state.trace_id, None))
    response = as_json(answer(trace_id, task_id, error), status)
    if status == 503:
        response.headers["Retry-After"] = "1"
    return response
