"""The routes that describe the router: its agents, its model, metrics and health."""

import asyncio
from contextlib import suppress

from fastapi import FastAPI, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from server_platform.sqlite_file import StoreUnavailable
from serving.api.schemas import Agents, ModelInfo, Status, error_responses
from serving.runtime.service import Service
from serving.store.sample import measure


def add_info_routes(app: FastAPI, service: Service) -> None:
    @app.get("/agents", responses=error_responses(401))
    async def agents(request: Request) -> Agents:
        """The agents that the model knows."""
        service.keys.authenticate(request)
        router = service.live.router
        return Agents(agents=list(router.agents), default_agent=router.policy.rules.default_agent)

    @app.get("/model", responses=error_responses(401))
    async def model(request: Request) -> ModelInfo:
        """The bundle in service."""
        service.keys.authenticate(request)
        router = service.live.router
        return ModelInfo(
            **vars(router.manifest),
            threshold=router.policy.threshold,
            agents=len(router.agents),
            rules=len(router.policy.rules.rules),
            context_fields=list(service.live.bundle.context_fields),
            converted=service.live.conversion,
            warnings=list(router.policy.rules.warnings),
            reload_error=service.live.error,
        )

    @app.get("/metrics", response_class=PlainTextResponse, responses=error_responses(401))
    async def prometheus(request: Request) -> Response:
        """Prometheus metrics of all workers."""
        service.keys.authenticate(request)
        text = await asyncio.to_thread(
            lambda: service.metrics.render() + _precision_metrics(service)
        )
        return Response(text, media_type=CONTENT_TYPE_LATEST)

    @app.get("/healthz")
    async def healthz() -> Status:
        """The process is alive."""
        return Status(status="ok")

    @app.get("/readyz", responses={503: {"model": Status}})
    async def readyz(response: Response) -> Status:
        """The model is loaded and warm, and the store's file takes writes."""
        if not service.settings.store:
            return Status(status="ready")
        try:
            await asyncio.to_thread(service.recorder.store.check)
        except StoreUnavailable:
            response.status_code = 503
            return Status(status="store_unavailable")
        return Status(status="store_unavailable" if service.recorder.failure else "ready")


def _precision_metrics(service: Service) -> bytes:
    """They come from the store, so all workers agree. The other metrics outlive its failure."""
    if service.settings.store:
        with suppress(StoreUnavailable), service.recorder.store.reading() as connection:
            return generate_latest(measure(connection, service.live.bundle))
    return b""
