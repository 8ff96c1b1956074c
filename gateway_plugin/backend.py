"""The one object that a gateway asks for decisions."""

import asyncio
import logging
import math
import os
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any, Literal, Self

import httpx

from gateway_plugin.remote import RemoteRouter, SoftLimit
from router_model import Decision, InputError, Router, RouteRequest, RuleSet, load_rules
from router_model.agents.capabilities import Capability, capability_from
from router_model.bundle.reader import read_bundle
from router_model.cores import usable_cores
from router_model.routing.decide import without_model
from router_model.routing.overlay import MAX_ADDED, Overlay
from router_model.rules.policy import Policy
from router_model.schema.decision import new_trace_id
from router_model.schema.json_body import decode_json, inflated
from router_model.schema.request import SHORT_WORK, model_work

logger = logging.getLogger(__name__)

_OUTAGE_ERRORS = (httpx.HTTPError, OSError, ValueError)  # ValueError is a malformed answer
_MAX_UNPACKED_BYTES = 8 << 20
_DEFAULT_TIMEOUT_MS = SoftLimit(200)

Body = Mapping[str, Any] | RouteRequest | bytes | str


class RoutingBackend:
    """Decisions from the routing service at a URL, or from a bundle's folder in this process.

    When the service is down, slow or answers nonsense, nothing is raised: `rules` decide, with
    the reason `router_unavailable`. With a folder, `rules` replace the bundle's own.
    A malformed body raises `RequestError`.

    A `timeout_ms` that is given bounds each decision. The default leaves the language model of
    `serve --llm` its own time besides.
    """

    def __init__(
        self,
        router: str | Path,
        *,
        rules: str | Path | RuleSet | None = None,
        timeout_ms: float = _DEFAULT_TIMEOUT_MS,
        api_key: str | None = None,
    ) -> None:
        if not timeout_ms > 0:
            raise InputError(f"timeout_ms must be above 0, not {timeout_ms}.")
        rule_set = load_rules(rules) if isinstance(rules, str | Path) else rules
        self._fallback = Policy(rule_set or RuleSet())
        self._in_outage = False
        self._router: Router | RemoteRouter
        if str(router).lower().startswith(("http://", "https://")):
            self._router = RemoteRouter(str(router), timeout_ms, api_key)
        else:
            bundle = read_bundle(Path(router)).overridden(rule_set, None)
            self._router, self._overlay = Router(bundle), Overlay(bundle)
        self._added: dict[str, Capability] = {}
        self._lock = threading.Lock()

    def route(
        self,
        body: Body,
        *,
        trace_id: str | None = None,
        agents: Sequence[str] | None = None,
        exclude: Sequence[str] | None = None,
        timeout_ms: float = math.inf,
    ) -> Decision:
        """`agents` and `exclude` are the gateway's own lists, which the body can only narrow.

        `timeout_ms` shortens the wait for the service, for this call.
        """
        request, trace_id = _read(body, trace_id, agents, exclude)
        if isinstance(self._router, Router):
            return self._router.route(request, trace_id=trace_id)
        try:
            future = self._router.submit(self._router.route(request, trace_id, timeout_ms))
            return self._on_success(future.result(), trace_id)
        except _OUTAGE_ERRORS as error:
            return self._fall_back(request, trace_id, error)

    async def aroute(
        self,
        body: Body,
        *,
        trace_id: str | None = None,
        agents: Sequence[str] | None = None,
        exclude: Sequence[str] | None = None,
        timeout_ms: float = math.inf,
    ) -> Decision:
        request, trace_id = _read(body, trace_id, agents, exclude)
        if isinstance(self._router, Router):
            return await _in_thread(request, partial(self._router.route, trace_id=trace_id))
        try:
            future = self._router.submit(self._router.route(request, trace_id, timeout_ms))
            return self._on_success(await asyncio.wrap_future(future), trace_id)
        except _OUTAGE_ERRORS as error:
            # Rules take long over a large text, which is just the kind that times out.
            by_rules = partial(self._fall_back, trace_id=trace_id, error=error)
            return await _in_thread(request, by_rules)

    async def afeedback(
        self, about: str | RouteRequest, agent: str, *, labelled_by: Literal["model"] | None = None
    ) -> bool:
        """Label a decision's id, or a request. Return whether the service has stored it.

        A label that no person gave says so with `labelled_by="model"`.
        """
        return await asyncio.wrap_future(self.feedback(about, agent, labelled_by=labelled_by))

    def feedback(
        self, about: str | RouteRequest, agent: str, *, labelled_by: Literal["model"] | None = None
    ) -> Future[bool]:
        """Start `afeedback`, and return at once. `close` waits for labels that are on their way."""
        if isinstance(self._router, RemoteRouter):
            return self._router.submit(self._router.send_feedback(about, agent, labelled_by))
        no_store: Future[bool] = Future()
        no_store.set_result(False)
        return no_store

    async def adefault_agent(self) -> str | None:
        """Return the router's `default_agent`, or that of `rules` while the service is down."""
        if isinstance(self._router, Router):
            return self._router.policy.rules.default_agent
        try:
            return await asyncio.wrap_future(self._router.submit(self._router.default_agent()))
        except _OUTAGE_ERRORS:
            return self._fallback.rules.default_agent

    async def aadd_agents(self, files: Sequence[Mapping[str, Any]]) -> bool:
        """Make agents routable from their capability files' fields. Return whether that worked.

        The service takes them only from an admin key. A malformed file raises `InputError`.
        """
        wanted = [capability_from(dict(file), "a capability file", "") for file in files]
        if isinstance(self._router, Router):
            return await asyncio.wrap_future(
                _threads(os.getpid(), True).submit(self._add_in_process, wanted)
            )
        changed = {file.name for file in wanted if self._added.get(file.name) != file}
        try:
            await asyncio.wrap_future(self._router.submit(self._router.add_agents(wanted, changed)))
        except _OUTAGE_ERRORS as error:
            logger.warning("The routing service did not take an agent (%s).", _cause(error))
            return False
        self._added |= {file.name: file for file in wanted}
        return True

    def _add_in_process(self, files: Sequence[Capability]) -> bool:
        with self._lock:
            added = self._added | {file.name: file for file in files}
            if added != self._added and len(added) <= MAX_ADDED:
                self._router, self._added = Router(self._overlay.over(added.values())), added
            return added == self._added

    def close(self) -> None:
        """Release the connections to the service."""
        if isinstance(self._router, RemoteRouter):
            self._router.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _on_success(self, decision: Decision, trace_id: str) -> Decision:
        self._in_outage = False
        return replace(decision, trace_id=trace_id)

    def _fall_back(self, request: RouteRequest, trace_id: str, error: Exception) -> Decision:
        if not self._in_outage:  # one warning is enough for a whole outage
            logger.warning(
                "The routing service gave no decision (%s), so rules decide.", _cause(error)
            )
        self._in_outage = True
        return without_model(request, self._fallback, trace_id)


async def _in_thread(request: RouteRequest, decide: Callable[[RouteRequest], Decision]) -> Decision:
    threads = _threads(os.getpid(), request.explain or model_work(request) > SHORT_WORK)
    return await asyncio.wrap_future(threads.submit(decide, request))


@cache
def _threads(pid: int, for_long_work: bool) -> ThreadPoolExecutor:
    """The model keeps off asyncio's pool, which the host needs. No thread survives a fork."""
    return ThreadPoolExecutor(usable_cores(), thread_name_prefix="route")


def _cause(error: Exception) -> str:
    status_code = isinstance(error, httpx.HTTPStatusError) and error.response.status_code
    return f"status {status_code}" if status_code else type(error).__name__


def _read(
    body: Body, trace_id: str | None, agents: Sequence[str] | None, exclude: Sequence[str] | None
) -> tuple[RouteRequest, str]:
    request, own_trace_id = parse_body(body)
    return request.narrowed(agents, exclude), trace_id or own_trace_id or new_trace_id()


def parse_body(body: Body) -> tuple[RouteRequest, str | None]:
    """The request, and the trace id if the body has one."""
    if isinstance(body, bytes):
        body = bytes(inflated(body, _MAX_UNPACKED_BYTES))
    fields = decode_json(body) if isinstance(body, bytes | str) else body
    trace_id = fields.get("trace_id") if isinstance(fields, Mapping) else None
    return RouteRequest.parse(fields), trace_id if isinstance(trace_id, str) else None
