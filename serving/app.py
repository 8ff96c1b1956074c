"""Assembles the service's routes and middleware into one application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache, partial
from importlib.metadata import version

from fastapi import FastAPI

from server_platform.errors import HANDLED_ERRORS, error_response
from server_platform.limits import BodyBudgetMiddleware
from server_platform.tracing import TracingMiddleware
from serving.api.agents import add_agent_routes
from serving.api.feedback import add_feedback_routes
from serving.api.info import add_info_routes
from serving.api.proxy import add_proxy_routes
from serving.api.routing import add_routing_routes
from serving.api.schemas import openapi_document
from serving.api.typed_decisions import add_typed_decisions
from serving.console.routes import add_console
from serving.runtime.service import Service
from serving.runtime.settings import Settings


def create_app(settings: Settings) -> FastAPI:
    service = Service(settings)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        async with service.running():
            yield

    # FastAPI's own documentation pages load their scripts from other hosts, so they stay off.
    app = FastAPI(
        title="Agent-Reach Router",
        version=version("reach-router"),
        lifespan=lifespan,
        exception_handlers=dict.fromkeys(HANDLED_ERRORS, error_response),
        # It would read the environment for each request, and could export a request's text.
        telemetry={"tracing": False, "metrics": False, "logs": False},
        docs_url=None,
        redoc_url=None,
    )
    add_routing_routes(app, service)
    add_info_routes(app, service)
    add_agent_routes(app, service)
    add_proxy_routes(app, service)
    add_typed_decisions(app, service)
    add_feedback_routes(app, service)
    add_console(app, service)
    app.add_middleware(BodyBudgetMiddleware, max_bytes=settings.max_buffered_bytes)
    app.add_middleware(TracingMiddleware, metrics=service.metrics)
    describe = partial(openapi_document, app, needs_keys=service.keys.required)
    app.openapi = cache(describe)  # type: ignore[method-assign]
    return app
