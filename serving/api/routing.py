"""The routes that decide."""

import time
from functools import partial

from fastapi import FastAPI, Request, Response
from pydantic import TypeAdapter

from router_model import Decision, RouteRequest
from router_model.schema.request import validated
from server_platform.errors import ApiError
from server_platform.tracing import log_decision
from serving.api.direct_route import DirectRouteMiddleware
from serving.api.schemas import Batch, Decisions, add_post
from serving.runtime.service import PARSED_AT_ONCE, Service, parse_json

_to_json = TypeAdapter(Decision).serializer.to_json  # quicker than inferring each type
_BATCH_SLICE_S = 0.05  # a batch yields to the next one after this long


def add_routing_routes(app: FastAPI, service: Service) -> None:
    queues, max_batch = service.queues, service.settings.max_batch

    async def route(request: Request) -> Response:
        """Which agent should take this request."""
        caller, trace_id = service.keys.authenticate(request), request.scope["state"]["trace_id"]
        is_admin = caller.is_admin and service.keys.required
        body = await service.read_body(request)
        parsed = RouteRequest.parse(parse_json(body)) if len(body) <= PARSED_AT_ONCE else None

        def decide() -> Decision:
            asked = parsed or RouteRequest.parse(parse_json(body))
            router = service.live.router
            return service.decide(router, asked, len(body), trace_id, is_admin=is_admin)

        decision = await queues.run(request, decide, len(body), parsed)
        log_decision(request, decision)
        return Response(_to_json(decision), media_type="application/json")

    async def route_batch(request: Request) -> Response:
        """The decisions that these requests would each get alone, in the same order."""
        caller, trace_id = service.keys.authenticate(request), request.scope["state"]["trace_id"]
        is_admin = caller.is_admin and service.keys.required
        body = await service.read_body(request)
        parse = partial(_parse_batch, body, max_batch)
        batch = await queues.bulk.run(request, parse, _BATCH_SLICE_S)
        router = service.live.router
        answers: list[bytes] = []

        def decide_slice() -> None:
            end = time.monotonic() + _BATCH_SLICE_S
            while len(answers) < len(batch) and time.monotonic() < end:
                asked, size = batch[len(answers)], len(body) // len(batch)
                decision = service.decide(router, asked, size, trace_id, is_admin=is_admin)
                answers.append(_to_json(decision))

        while len(answers) < len(batch):
            await queues.bulk.run(request, decide_slice, _BATCH_SLICE_S, accepted=True)
        request.state.log_fields["decisions"] = len(answers)
        return Response(b'{"decisions":[%b]}' % b",".join(answers), media_type="application/json")

    app.add_middleware(DirectRouteMiddleware, route=route)
    add_post(app, "/route", route, RouteRequest, Decision)
    add_post(app, "/route/batch", route_batch, Batch, Decisions)


def _parse_batch(body: bytearray, limit: int) -> list[RouteRequest]:
    batch = parse_json(body)
    requests = batch.get("requests") if isinstance(batch, dict) else None
    if isinstance(requests, list) and len(requests) > limit:
        raise ApiError(413, "batch_too_large", f"The limit on a batch is {limit:,} requests.")
    return validated(Batch, batch).requests
