"""The state that the routes of one worker share."""

import gc
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, NoReturn, TypeVar

from fastapi import Request

from gateway_plugin.bodies import decode_json
from router_model import Decision, Router, RouteRequest
from router_model.routing.decide import without_model
from server_platform.auth import ApiKeys
from server_platform.errors import ApiError
from server_platform.limits import read_body
from server_platform.logs import background_access_log
from server_platform.metrics import Metrics
from server_platform.periodic import periodically
from server_platform.sqlite_file import SqliteFile, StoreUnavailable
from server_platform.startup import favour_the_event_loop
from serving.runtime.live_router import LiveRouter
from serving.runtime.queues import RequestQueues
from serving.runtime.recorder import Recorder
from serving.runtime.settings import Settings
from serving.runtime.shadow import Shadow
from serving.store.database import Store, open_store

PARSED_AT_ONCE = 1 << 12  # bytes, on the event loop

_FILE_CHECK_S = 1

_Parsed = TypeVar("_Parsed")


class Service:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        store = open_store(settings.store) if settings.store else None
        self._agent_store = open_store(settings.scratch_store) if settings.scratch_store else store
        self.live = LiveRouter(settings.model, settings, self._agent_store)
        self.keys = ApiKeys(settings.api_keys, settings.admin_keys, not settings.no_auth)
        self.metrics = Metrics()
        self.shadow: Shadow | None = None
        self._recorder: Recorder | None = None
        self.queues = RequestQueues(settings.max_wait_ms / 1000)
        if store:
            self._recorder = Recorder(store, settings, self.live, self.metrics.count_unrecorded)
            if settings.shadow:
                self.shadow = Shadow(LiveRouter(settings.shadow, settings, store), store)

    @contextmanager
    def running(self) -> Iterator[None]:
        favour_the_event_loop()
        gc.freeze()  # a full collection over all the libraries would stall requests
        with ExitStack() as stack:
            stack.enter_context(background_access_log())
            stack.enter_context(self.live.watching())
            if self._recorder:
                stack.enter_context(self._recorder.running())
            if self._recorder and isinstance(file := self._recorder.store, SqliteFile):
                stack.enter_context(periodically(_FILE_CHECK_S, lambda: _look_after(file)))
            if self.shadow:
                stack.enter_context(self.shadow.running())
            yield

    @property
    def recorder(self) -> Recorder:
        return self._recorder or _raise_no_store()

    @property
    def agent_store(self) -> Store:
        return self._agent_store or _raise_no_store()

    async def read_body(self, request: Request) -> bytearray:
        return await read_body(request, self.settings.max_body_bytes)

    async def read_json(self, request: Request, parse: Callable[[Any], _Parsed]) -> _Parsed:
        """Pass the decoded body to `parse`. A long one waits for its turn in a queue."""
        body = await self.read_body(request)
        if len(body) <= PARSED_AT_ONCE:
            return parse(parse_json(body))
        return await self.queues.run(request, lambda: parse(parse_json(body)), len(body))

    def decide(
        self,
        router: Router,
        request: RouteRequest,
        body_size: int,
        trace_id: str,
        *,
        is_admin: bool = False,
    ) -> Decision:
        """Decide live traffic: count it, record it, and pass it to the shadow model."""
        decision = router.route(request, trace_id=trace_id, reveal_examples=is_admin)
        if self.shadow:
            self.shadow.offer(request, decision, body_size)
        return self._record(request, decision)

    def decide_by_rules(self, request: RouteRequest, trace_id: str) -> Decision:
        return self._record(request, without_model(request, self.live.router.policy, trace_id))

    def _record(self, request: RouteRequest, decision: Decision) -> Decision:
        self.metrics.count_decision(decision)
        if self._recorder:
            self._recorder.record(request, decision)
        return decision


def _look_after(file: SqliteFile) -> None:
    """A check saves the log of a file that was moved, which must not wait for the next write."""
    with suppress(StoreUnavailable):
        file.check()


def _raise_no_store() -> NoReturn:
    raise ApiError(409, "no_store", "This needs a store. Start `serve` with --store FILE.")


def parse_json(body: bytearray) -> Any:
    try:
        return decode_json(body)
    except ValueError as error:
        raise ApiError(400, "invalid_json", str(error)) from None
