"""The routes of the service."""

import asyncio
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any, TypeVar

from fastapi import FastAPI, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic_core import to_json

from gateway_plugin.bodies import decode_json
from router_model import Decision, Router, RouteRequest
from router_model.request import validated
from serving.admission import Keys, read_body
from serving.errors import Refusal, answer_errors
from serving.json_log import background_access_log
from serving.metrics import Metrics
from serving.schemas import (
    Agents,
    Batch,
    Decisions,
    ModelInfo,
    Status,
    describe_api,
    refusals,
    takes,
)
from serving.settings import Settings
from serving.tracing import Tracing

_THREADS = 4  # so that one long request does not hold up the short ones
_BATCH_SLICE = 16  # requests of a batch that run before others get a turn

_Result = TypeVar("_Result")


class _Service:
    def __init__(self, router: Router, settings: Settings) -> None:
        self.router = router
        self.settings = settings
        self.keys = Keys(settings.api_keys, settings.admin_keys)
        self.metrics = Metrics()
        self.pool = ThreadPoolExecutor(_THREADS, thread_name_prefix="route")

    async def _off_loop(self, work: Callable[..., _Result], *arguments: Any) -> _Result:
        return await asyncio.get_running_loop().run_in_executor(self.pool, work, *arguments)

    def _decide(self, asked: RouteRequest, trace_id: str, is_admin: bool) -> Decision:
        decision = self.router.route(asked, trace_id=trace_id, reveal_examples=is_admin)
        self.metrics.count_decision(decision)
        return decision

    async def route(self, request: Request) -> Response:
        """Which agent should take this request."""
        is_admin = self.keys.admit(request)
        body = await read_body(request, self.settings.max_body_bytes)
        decision = await self._off_loop(
            lambda: self._decide(RouteRequest.parse(_json(body)), request.state.trace_id, is_admin)
        )
        logged = ("decision_id", "agent", "source", "reason", "confidence", "model_version")
        request.state.log_fields.update({name: getattr(decision, name) for name in logged})
        return Response(to_json(decision), media_type="application/json")

    async def route_batch(self, request: Request) -> Response:
        """The decisions that these requests would each get alone, in the same order."""
        is_admin = self.keys.admit(request)
        body = await read_body(request, self.settings.max_body_bytes)
        asked = await self._off_loop(self._parse_batch, body)

        def decide_slice(start: int) -> list[bytes]:
            return [
                to_json(self._decide(one, request.state.trace_id, is_admin))
                for one in asked[start : start + _BATCH_SLICE]
            ]

        answers: list[bytes] = []
        for start in range(0, len(asked), _BATCH_SLICE):
            answers += await self._off_loop(decide_slice, start)
        request.state.log_fields["decisions"] = len(answers)
        return Response(b'{"decisions":[%b]}' % b",".join(answers), media_type="application/json")

    def _parse_batch(self, body: bytearray) -> list[RouteRequest]:
        batch, limit = _json(body), self.settings.max_batch
        listed = batch.get("requests") if isinstance(batch, dict) else None
        if isinstance(listed, list) and len(listed) > limit:
            raise Refusal(413, "batch_too_large", f"The limit on a batch is {limit:,} requests.")
        return validated(Batch, batch).requests

    async def agents(self, request: Request) -> Agents:
        """The agents that the model knows."""
        self.keys.admit(request)
        default_agent = self.router.policy.rules.default_agent
        return Agents(agents=list(self.router.agents), default_agent=default_agent)

    async def model(self, request: Request) -> ModelInfo:
        """The bundle in service."""
        self.keys.admit(request)
        return ModelInfo(
            **vars(self.router.manifest),
            threshold=self.router.policy.threshold,
            agents=len(self.router.agents),
            rules=len(self.router.policy.rules.rules),
        )

    async def prometheus(self, request: Request) -> Response:
        """Prometheus metrics of all workers."""
        self.keys.admit(request)
        return Response(
            await asyncio.to_thread(self.metrics.render), media_type=CONTENT_TYPE_LATEST
        )


def _json(body: bytearray) -> Any:
    try:
        return decode_json(body)
    except ValueError as error:
        raise Refusal(400, "invalid_json", str(error)) from None


async def _healthz() -> Status:
    """The process is alive."""
    return Status(status="ok")


async def _readyz() -> Status:
    """The model is loaded and warm. A worker does not listen before that."""
    return Status(status="ready")


def create_app(router: Router, settings: Settings) -> FastAPI:
    service = _Service(router, settings)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        with background_access_log(), service.pool:
            router.route("warm up 预热")
            yield

    # FastAPI's own documentation pages load their scripts from other hosts, so they stay off.
    app = FastAPI(
        title="Agent-Reach Router",
        version=version("reach-router"),
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
    )
    for prefix in ("", "/v1"):
        for path, handler, body, answer in (
            ("/route", service.route, RouteRequest, Decision),
            ("/route/batch", service.route_batch, Batch, Decisions),
        ):
            app.post(
                prefix + path,
                response_model=answer,
                responses=refusals(400, 401, 413, 422),
                openapi_extra=takes(body),
            )(handler)
    app.get("/agents", responses=refusals(401))(service.agents)
    app.get("/model", responses=refusals(401))(service.model)
    app.get("/metrics", response_class=PlainTextResponse, responses=refusals(401))(
        service.prometheus
    )
    app.get("/healthz", name="healthz")(_healthz)
    app.get("/readyz", name="readyz")(_readyz)
    answer_errors(app)
    app.add_middleware(Tracing, metrics=service.metrics)
    api = describe_api(app, needs_keys=settings.has_keys)
    app.openapi = lambda: api  # type: ignore[method-assign]
    return app
