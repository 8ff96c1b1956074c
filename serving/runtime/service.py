"""The state that the routes of one worker share."""

import asyncio
import gc
import math
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any, TypeVar

from fastapi import Request, Response
from pydantic import BaseModel

from router_model import Decision, Router, RouteRequest
from router_model.routing.decide import without_model
from router_model.schema.json_body import decode_json
from router_model.schema.request import validated
from server_platform.auth import ApiKeys
from server_platform.errors import ApiError
from server_platform.limits import read_body
from server_platform.logs import background_access_log
from server_platform.startup import favour_the_event_loop
from server_platform.telemetry import Metrics
from serving.runtime.live_router import LiveRouter
from serving.runtime.llm_fallback import LlmFallback, Question
from serving.runtime.queues import RequestQueues
from serving.runtime.recorder import Recorder
from serving.runtime.settings import Settings
from serving.runtime.shadow import Shadow
from serving.store.database import open_store

DEFER_HEADER = "x-reach-defer-llm"

_PARSED_AT_ONCE = 1 << 12  # bytes, on the event loop
_TIMEOUT_HEADERS = b"x-reach-timeout-ms", b"x-envoy-expected-rq-timeout-ms"
_USABLE_SHARE = 0.8  # of a caller's time limit, since the request and the answer also travel

_Parsed = TypeVar("_Parsed")
_Body = TypeVar("_Body", bound=BaseModel)


class Service:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.agent_store = store = open_store(str(settings.store or settings.scratch_store))
        self.live = LiveRouter(settings.model, settings, store)
        self.keys = ApiKeys(settings.api_keys, settings.admin_keys, not settings.no_auth)
        self.metrics = metrics = Metrics()
        self.queues = RequestQueues(settings.max_wait_ms / 1000)
        self._recorder: Recorder | None = None
        self.shadow: Shadow | None = None
        self.llm: LlmFallback | None = None
        if settings.store:
            self._recorder = Recorder(store, settings, self.live, metrics.unrecorded.inc)
        if settings.shadow:
            self.shadow = Shadow(LiveRouter(settings.shadow, settings, store), store)
        if settings.llm:
            learn = self._recorder.record_model_label if self._recorder else None
            self.llm = LlmFallback(settings, self.live, metrics.count_llm, learn)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        favour_the_event_loop()
        gc.freeze()  # a full collection over all the libraries would stall requests
        async with AsyncExitStack() as stack:
            stack.enter_context(background_access_log())
            if self._recorder:  # it closes the store, and so must end last
                stack.enter_context(self._recorder.running())
            stack.enter_context(self.live.watching())
            if self.shadow:
                stack.enter_context(self.shadow.running())
            if self.llm:
                stack.push_async_callback(self.llm.aclose)
            yield

    @property
    def recorder(self) -> Recorder:
        if self._recorder is None:
            raise ApiError(409, "no_store", "This needs a store. Start `serve` with --store FILE.")
        return self._recorder

    async def read_body(self, request: Request) -> bytearray:
        return await read_body(request, self.settings.max_body_bytes)

    async def read_json(self, request: Request, kind: type[_Body]) -> _Body:
        body = await self.read_body(request)
        return await self.parsed(request, lambda: validated(kind, parse_json(body)), len(body))

    async def parsed(self, request: Request, parse: Callable[[], _Parsed], size: int) -> _Parsed:
        """A long body waits for its turn in a queue."""
        return parse() if size <= _PARSED_AT_ONCE else await self.queues.run(request, parse, size)

    def decide(
        self,
        request: RouteRequest,
        size: int,
        trace_id: str,
        router: Router | None = None,
        *,
        reveal_examples: bool = False,
        may_ask: bool = True,
        defers: bool = False,
    ) -> Decision | Question:
        """Decide live traffic, in a queue's thread. Pass the outcome to `settled`.

        If the caller `defers`, answer a question with `deferral` instead: it will come again.
        """
        router, question = router or self.live.router, None
        decision = router.route(request, trace_id=trace_id, reveal_examples=reveal_examples)
        if self.llm and may_ask:
            masked = self._recorder.masked if self._recorder else self.settings.mask
            question = self.llm.question(router, request, decision, masked=masked)
        if self.shadow and not (question and defers):
            self.shadow.offer(request, decision, size)
        return question or self._record(request, decision)

    def deferral(self, headers: dict[str, str]) -> Response:
        """So a caller can keep a short limit for a hung service, and a long one for this case."""
        limit = {"x-reach-llm-timeout-ms": f"{self.settings.llm_timeout_ms:.0f}"}
        return Response(status_code=202, headers=limit | headers)

    async def settled(self, outcome: Decision | Question, deadline: float = math.inf) -> Decision:
        if isinstance(outcome, Decision):
            return outcome
        decision = await self.llm.decide(outcome, deadline) if self.llm else outcome.decision
        return await asyncio.to_thread(self._record, outcome.request, decision)

    def decide_by_rules(self, request: RouteRequest, trace_id: str) -> Decision:
        return self._record(request, without_model(request, self.live.router.policy, trace_id))

    def _record(self, request: RouteRequest, decision: Decision) -> Decision:
        self.metrics.count_decision(decision)
        if self._recorder:
            self._recorder.record(request, decision)
        return decision


def deadline_of(request: Request) -> float:
    """Return the time by which the caller needs its answer, if it says so."""
    for name, value in request.scope["headers"]:
        if name in _TIMEOUT_HEADERS and value.isdigit():
            return time.monotonic() + _USABLE_SHARE * float(value) / 1000
    return math.inf


def parse_json(body: bytearray) -> Any:
    try:
        return decode_json(body)
    except ValueError as error:
        raise ApiError(400, "invalid_json", str(error)) from None
