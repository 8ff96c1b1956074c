"""The FastAPI application: its health routes, its errors, and the relay between replicas."""

from typing import Any

import httpx
from fastapi import FastAPI, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Receive, Scope, Send

from agent_reach.gateway.api.admin import add_admin
from agent_reach.gateway.api.chat.response import chat_error
from agent_reach.gateway.api.chat.routes import add_chat
from agent_reach.gateway.api.requests import (
    API_ERRORS,
    LargeBodyGate,
    as_json,
    failure_response,
    status_and_error,
)
from agent_reach.gateway.api.tasks import add_tasks
from agent_reach.gateway.api.tools import add_tools
from agent_reach.gateway.api.websocket import add_websocket
from agent_reach.gateway.api.workflows import add_workflows
from agent_reach.gateway.auth.agents import issuer_of
from agent_reach.gateway.runtime.gateway import Gateway
from agent_reach.protocol.envelope import response_body
from server_platform.auth import bearer_token
from server_platform.limits import BodyBudgetMiddleware, read_body
from server_platform.telemetry import Metrics, TracingMiddleware

_RELAYED = ("/v1/tools", "/v1/agent/reach")


def create_app(gateway: Gateway) -> FastAPI:
    # FastAPI's own telemetry could export a request's text.
    quiet: Any = dict.fromkeys(("tracing", "metrics", "logs"), False)
    app = FastAPI(lifespan=lambda _: gateway.running(), openapi_url=None, telemetry=quiet)
    metrics = Metrics()
    app.state.gateway, app.state.large_bodies = gateway, LargeBodyGate()
    for add_routes in (add_tasks, add_chat, add_websocket, add_tools, add_admin, add_workflows):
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

    for kind in API_ERRORS:
        app.add_exception_handler(kind, _handle_error)
    app.add_middleware(TracingMiddleware, metrics=metrics)
    app.add_middleware(RelayMiddleware, gateway=gateway, whole_app=app)
    app.add_middleware(BodyBudgetMiddleware, max_bytes=gateway.config.max_buffered_bytes)
    return app


async def _handle_error(request: HTTPConnection, error: Exception) -> Response:
    """An error has the shape of a failed task, or OpenAI's on its routes."""
    if request.scope["path"].startswith(("/v1/chat/", "/v1/models")):
        return chat_error(error)
    status, error = status_and_error(error)
    no_task = getattr(request.state, "trace_id", None), None
    trace_id, task_id = getattr(request.state, "task", no_task)
    return failure_response(response_body(trace_id, task_id, error), status, error)


class RelayMiddleware:
    """An agent's HTTP call goes to the replica that issued its token, whichever one it reached."""

    def __init__(self, app: ASGIApp, gateway: Gateway, whole_app: FastAPI) -> None:
        self._app, self._gateway = app, gateway
        transport = httpx.ASGITransport(whole_app)
        self._local = httpx.AsyncClient(transport=transport, base_url="http://relay")
        gateway.cluster.handlers["relay"] = self._serve

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        cluster = self._gateway.cluster
        may_relay = cluster.peers and scope["type"] == "http" and scope["path"].startswith(_RELAYED)
        token = bearer_token(request := Request(scope, receive)) if may_relay else ""
        if (issuer := issuer_of(token)) not in cluster.peers:
            await self._app(scope, receive, send)
            return
        try:
            body = await read_body(request, self._gateway.config.max_body_bytes)
            call = [request.method, scope["raw_path"].decode(), token, body.decode("latin-1")]
            status, text = await cluster.call(issuer, "relay", *call)
            response = Response(text, status, media_type="application/json")
        except API_ERRORS as error:
            response = await _handle_error(request, error)
        await response(scope, receive, send)

    async def _serve(self, method: str, path: str, token: str, body: str) -> tuple[int, str]:
        content, headers = body.encode("latin-1"), {"Authorization": f"Bearer {token}"}
        response = await self._local.request(method, path, content=content, headers=headers)
        return response.status_code, response.text
