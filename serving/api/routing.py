"""The routes that decide."""

import time

from fastapi import FastAPI, Request, Response
from pydantic_core import to_json

from router_model import Decision, RouteRequest
from router_model.schema.request import validated
from serving.api.direct_route import DirectRouteMiddleware
from serving.api.schemas import Batch, Decisions, add_post
from serving.platform.errors import ApiError
from serving.platform.limits import declared_size
from serving.platform.tracing import log_decision
from serving.runtime.service import Service, parse_json

_BATCH_SLICE_S = 0.05  # a batch yields to the next one after this long


def add_routing_routes(app: FastAPI, service: Service) -> None:
    queues, max_batch = service.queues, service.settings.max_batch

    async def route(request: Request) -> Response:
        """Which agent should take this request."""
        is_admin, trace_id = service.keys.authenticate(request), request.state.trace_id
        with queues.for_size(declared_size(request)).reserve():
            body = await service.read_body(request)
        queue = queues.for_size(len(body))
        parsed = RouteRequest.parse(parse_json(body)) if queue is queues.small else None
        if parsed and (parsed.explain or parsed.split):  # each reads the text many times
            queue = queues.medium

        def decide() -> Decision:
            route_request = parsed or RouteRequest.parse(parse_json(body))
            return service.decide(service.live.router, route_request, trace_id, is_admin=is_admin)

        decision = await queue.run(request, decide)
        log_decision(request, decision)
        return Response(to_json(decision), media_type="application/json")

    async def route_batch(request: Request) -> Response:
        """The decisions that these requests would each get alone, in the same order."""
        is_admin, trace_id = service.keys.authenticate(request), request.state.trace_id
        with queues.bulk.reserve():
            body = await service.read_body(request)
        batch = await queues.bulk.run(request, lambda: _parse_batch(body, max_batch))
        router = service.live.router
        answers: list[bytes] = []

        def decide_slice() -> None:
            end = time.monotonic() + _BATCH_SLICE_S
            while len(answers) < len(batch) and time.monotonic() < end:
                decision = service.decide(router, batch[len(answers)], trace_id, is_admin=is_admin)
                answers.append(to_json(decision))

        while len(answers) < len(batch):
            await queues.bulk.run(request, decide_slice, accepted=True)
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
