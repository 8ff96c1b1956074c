"""The routes that decide, and those that describe the router."""

import asyncio
import time
from functools import partial

from fastapi import FastAPI, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic_core import to_json

from router_model import Decision, RouteRequest
from router_model.schema.request import validated
from serving.api.direct_route import Shortcut
from serving.api.schemas import Agents, Batch, Decisions, ModelInfo, Status, refusals, takes
from serving.platform.errors import ApiError
from serving.platform.limits import declared_size
from serving.platform.tracing import log_decision
from serving.runtime.service import Service, json_of

_BATCH_TURN_S = 0.05  # then the next batch has its turn


def add_deciding(app: FastAPI, service: Service) -> None:
    lanes = service.lanes

    async def route(request: Request) -> Response:
        """Which agent should take this request."""
        is_admin, trace_id = service.keys.authenticate(request), request.state.trace_id
        with lanes.for_size(declared_size(request)).arriving():
            body = await service.body_of(request)
        lane = lanes.for_size(len(body))
        parsed = RouteRequest.parse(json_of(body)) if lane is lanes.small else None
        if parsed and (parsed.explain or parsed.split):  # each reads the text many times
            lane = lanes.medium

        def decide() -> Decision:
            asked = parsed or RouteRequest.parse(json_of(body))
            return service.decide(service.live.router, asked, trace_id, is_admin=is_admin)

        decision = await lane.run(request, decide)
        log_decision(request, decision)
        return Response(to_json(decision), media_type="application/json")

    async def route_batch(request: Request) -> Response:
        """The decisions that these requests would each get alone, in the same order."""
        is_admin, trace_id = service.keys.authenticate(request), request.state.trace_id
        with lanes.bulk.arriving():
            body = await service.body_of(request)
        asked = await lanes.bulk.run(
            request, partial(_parse_batch, body, service.settings.max_batch)
        )
        router = service.live.router
        answers: list[bytes] = []

        def decide_some() -> None:
            end = time.monotonic() + _BATCH_TURN_S
            while len(answers) < len(asked) and time.monotonic() < end:
                one = asked[len(answers)]
                answers.append(to_json(service.decide(router, one, trace_id, is_admin=is_admin)))

        while len(answers) < len(asked):
            await lanes.bulk.run(request, decide_some, accepted=True)
        request.state.log_fields["decisions"] = len(answers)
        return Response(b'{"decisions":[%b]}' % b",".join(answers), media_type="application/json")

    app.add_middleware(Shortcut, route=route)
    for prefix in ("", "/v1"):
        for path, handler, body, answer in (
            ("/route", route, RouteRequest, Decision),
            ("/route/batch", route_batch, Batch, Decisions),
        ):
            app.post(
                prefix + path,
                response_model=answer,
                responses=refusals(400, 401, 413, 422, 503),
                openapi_extra=takes(body),
            )(handler)


def _parse_batch(body: bytearray, limit: int) -> list[RouteRequest]:
    batch = json_of(body)
    listed = batch.get("requests") if isinstance(batch, dict) else None
    if isinstance(listed, list) and len(listed) > limit:
        raise ApiError(413, "batch_too_large", f"The limit on a batch is {limit:,} requests.")
    return validated(Batch, batch).requests


def add_describing(app: FastAPI, service: Service) -> None:
    @app.get("/agents", responses=refusals(401))
    async def agents(request: Request) -> Agents:
        """The agents that the model knows."""
        service.keys.authenticate(request)
        router = service.live.router
        return Agents(agents=list(router.agents), default_agent=router.policy.rules.default_agent)

    @app.get("/model", responses=refusals(401))
    async def model(request: Request) -> ModelInfo:
        """The bundle in service."""
        service.keys.authenticate(request)
        router = service.live.router
        return ModelInfo(
            **vars(router.manifest),
            threshold=router.policy.threshold,
            agents=len(router.agents),
            rules=len(router.policy.rules.rules),
            reload_error=service.live.error,
        )

    @app.get("/metrics", response_class=PlainTextResponse, responses=refusals(401))
    async def prometheus(request: Request) -> Response:
        """Prometheus metrics of all workers."""
        service.keys.authenticate(request)
        text = await asyncio.to_thread(service.metrics.render)
        return Response(text, media_type=CONTENT_TYPE_LATEST)

    @app.get("/healthz")
    async def healthz() -> Status:
        """The process is alive."""
        return Status(status="ok")

    @app.get("/readyz")
    async def readyz() -> Status:
        """The model is loaded and warm. A worker does not listen before that."""
        return Status(status="ready")
