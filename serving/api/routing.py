"""The routes that decide."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from types import SimpleNamespace

from fastapi import FastAPI, Request, Response
from pydantic import TypeAdapter
from starlette.types import ASGIApp, Receive, Scope, Send

from router_model import Decision, RouteRequest
from router_model.schema.request import validated
from server_platform.connections import is_gone
from server_platform.errors import HANDLED_ERRORS, ApiError, Overloaded, error_response
from server_platform.telemetry import log_decision
from serving.api.schemas import Batch, Decisions, add_post
from serving.runtime.llm_fallback import Question
from serving.runtime.service import DEFER_HEADER, Service, deadline_of, parse_json

_to_json = TypeAdapter(Decision).serializer.to_json  # quicker than inferring each type
_BATCH_SLICE_S = 0.05  # a batch yields to the next one after this long
_DIRECT_ROUTES = {path: SimpleNamespace(path=path) for path in ("/route", "/v1/route")}


def add_routing_routes(app: FastAPI, service: Service) -> None:
    queues, max_batch = service.queues, service.settings.max_batch

    async def route(request: Request) -> Response:
        """Which agent should take this request."""
        reveal = service.keys.authenticate(request).is_admin and service.keys.required
        deadline, trace_id = deadline_of(request), request.scope["state"]["trace_id"]
        size = len(body := await service.read_body(request))
        asked = await service.parsed(request, lambda: RouteRequest.parse(parse_json(body)), size)
        defers = bool(service.llm) and DEFER_HEADER in request.headers
        decide = partial(
            service.decide, asked, size, trace_id, reveal_examples=reveal, defers=defers
        )
        outcome = await queues.run(request, decide, size, asked)
        if defers and isinstance(outcome, Question):
            return service.deferral({})
        decision = await service.settled(outcome, deadline)
        log_decision(request, decision)
        return Response(_to_json(decision), media_type="application/json")

    async def route_batch(request: Request) -> Response:
        """The decisions that these requests would each get alone, in the same order."""
        reveal = service.keys.authenticate(request).is_admin and service.keys.required
        deadline, trace_id = deadline_of(request), request.scope["state"]["trace_id"]
        body = await service.read_body(request)
        parse = partial(_parse_batch, body, max_batch)
        batch = await queues.bulk.run(request, parse, _BATCH_SLICE_S)
        decide = partial(service.decide, router=service.live.router, reveal_examples=reveal)
        answers: list[bytes] = []
        questions: dict[int, Question] = {}

        def decide_slice() -> None:
            end = time.monotonic() + _BATCH_SLICE_S
            while len(answers) < len(batch) and time.monotonic() < end:
                outcome = decide(batch[len(answers)], len(body) // len(batch), trace_id)
                if isinstance(outcome, Question):
                    questions[len(answers)], outcome = outcome, outcome.decision
                answers.append(_to_json(outcome))

        async def settle(places: Iterator[int]) -> None:
            for place in places:
                until = 0.0 if is_gone(request) else deadline
                answers[place] = _to_json(await service.settled(questions[place], until))

        while len(answers) < len(batch):
            await queues.bulk.run(request, decide_slice, _BATCH_SLICE_S, accepted=True)
        if service.llm:  # half of its slots stay free for other callers
            places, slots = iter(questions), max(1, service.llm.concurrency // 2)
            await asyncio.gather(*(settle(places) for _ in range(slots)))
        request.state.log_fields["decisions"] = len(answers)
        return Response(b'{"decisions":[%b]}' % b",".join(answers), media_type="application/json")

    app.add_middleware(_DirectRouteMiddleware, route=route)
    add_post(app, "/route", route, RouteRequest, Decision)
    add_post(app, "/route/batch", route_batch, Batch, Decisions)


def _parse_batch(body: bytearray, limit: int) -> list[RouteRequest]:
    batch = parse_json(body)
    requests = batch.get("requests") if isinstance(batch, dict) else None
    if isinstance(requests, list) and len(requests) > limit:
        raise ApiError(413, "batch_too_large", f"The limit on a batch is {limit:,} requests.")
    return validated(Batch, batch).requests


class _DirectRouteMiddleware:
    """Answers `POST /route` ahead of FastAPI's router, which is slower than most decisions."""

    def __init__(self, app: ASGIApp, route: Callable[[Request], Awaitable[Response]]) -> None:
        self._app, self._route = app, route

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "POST" or scope["path"] not in _DIRECT_ROUTES:
            return await self._app(scope, receive, send)
        scope["route"] = _DIRECT_ROUTES[scope["path"]]
        request = Request(scope, receive)
        try:
            response = await self._route(request)
        except HANDLED_ERRORS as error:
            response = await error_response(request, error)
            scope["state"]["unlogged"] = isinstance(error, Overloaded)  # they would flood the log
        return await response(scope, receive, send)
