"""The service's routes, put together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache, partial
from importlib.metadata import version

from fastapi import FastAPI

from serving.api.agents import add_adding
from serving.api.feedback import add_feedback
from serving.api.proxy import add_gateway
from serving.api.routing import add_deciding, add_describing
from serving.api.schemas import describe_api
from serving.console.routes import add_console
from serving.platform.errors import add_error_handlers
from serving.platform.tracing import TracingMiddleware
from serving.runtime.service import Service
from serving.runtime.settings import Settings

_ROUTES = (add_deciding, add_describing, add_adding, add_gateway, add_feedback, add_console)


def create_app(settings: Settings) -> FastAPI:
    service = Service(settings)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        with service.running():
            yield

    # FastAPI's own documentation pages load their scripts from other hosts, so they stay off.
    app = FastAPI(
        title="Agent-Reach Router",
        version=version("reach-router"),
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
    )
    for add_routes in _ROUTES:
        add_routes(app, service)
    add_error_handlers(app)
    app.add_middleware(TracingMiddleware, metrics=service.metrics)
    describe = partial(describe_api, app, needs_keys=settings.has_keys)
    app.openapi = cache(describe)  # type: ignore[method-assign]
    return app
