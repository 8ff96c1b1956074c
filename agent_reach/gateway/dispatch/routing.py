"""The gateway's use of its router: the choice of a task's agent, and what else it passes on."""

import asyncio
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from math import inf
from typing import Any
from urllib.parse import quote

import aiohttp
from yarl import URL

from agent_reach.gateway.auth.agents import may_call
from agent_reach.gateway.config.schema import Config
from agent_reach.gateway.core.job import Job
from agent_reach.gateway.dispatch.workflow_schema import Definition
from agent_reach.gateway.storage.sessions import Sessions
from agent_reach.gateway.telemetry.tracing import Span
from agent_reach.protocol.errors import ReachError
from router_model import Decision, RequestError, RouteRequest, RuleSet
from router_model.routing.decide import without_model
from router_model.rules.policy import Policy
from router_model.schema.decision import Part
from server_platform.auth import Caller

_MAX_BYTES_ON_LOOP = 1 << 14
_LARGE_BYTES = 1 << 20
_MIN_ROUTING_MS = 1000  # a short limit on an attempt still leaves the router's own model its time
_LARGE_TEXTS = ThreadPoolExecutor(1, thread_name_prefix="rules")  # more would starve the loop
_TIMEOUT = aiohttp.ClientTimeout(total=60)


@dataclass(frozen=True)
class Plan:
    agent: str | None
    decision: Decision | None = None  # None for an explicit target
    parts: tuple[Part, ...] = ()  # it is empty unless the parts go to different agents
    workflow: Definition | None = None
    is_routed: bool = False  # the caller named no agent, so the default agent may stand in


async def route_job(
    job: Job, discovered: Iterable[str], sessions: Sessions, parent: Span, *, split: bool
) -> Plan:
    """The router is asked even where a match rule holds, since NOT_MINE needs its ranking."""
    snapshot, backend = job.snapshot, job.snapshot.backend
    with parent.child("route") as span:
        reachable = dict.fromkeys((*snapshot.config.agents, *discovered))
        agents = [name for name in reachable if _is_allowed(job, name)]
        last_agent, offered = await sessions.current_agent(job) if backend else (None, [])
        named = job.fields.get("current_agent")
        job.current_agent = named if isinstance(named, str) else None
        request = route_request(job)
        if job.current_agent is None and len(request.turns()) == 1:
            job.current_agent = last_agent
        changes = {
            "agents": agents,
            "split": split,
            "threshold": job.envelope.threshold,
            "current_agent": job.current_agent or request.current_agent,
            "options": request.options or offered or None,
        }
        request = request.model_copy(update=changes)
        if backend:
            limit_ms = _routing_limit_ms(job)
            decision = await backend.aroute(request, trace_id=job.trace_id, timeout_ms=limit_ms)
        else:
            decision = await _by_rules(job, request, snapshot.rules or RuleSet())
        if (pinned := await _by_rules(job, request, snapshot.match_rules)).agent:
            decision = replace(
                decision, agent=pinned.agent, source="rule", reason="pinned", rule=pinned.rule
            )
        elif decision.agent is None and snapshot.config.default_agent in (request.agents or ()):
            decision = replace(decision, agent=snapshot.config.default_agent, source="default")
        traced = ("agent", "source", "reason", "rule", "confidence", "threshold", "decision_id")
        span.attributes.update({name: getattr(decision, name) for name in traced})
        if request.current_agent:
            span.attributes["current_agent"] = request.current_agent
    parts = decision.parts or ()
    is_split = len({part.agent for part in parts}) > 1 and decision.reason != "pinned"
    all_routed = all(part.source in ("model", "rule", "llm") for part in parts)
    return Plan(decision.agent, decision, parts if is_split and all_routed else (), is_routed=True)


def _routing_limit_ms(job: Job) -> float:
    """The agent needs its share of the time, and a hurried caller waits for no language model."""
    route = job.route
    attempt_ms = route.timeout_ms or route.accept_timeout_ms or inf
    return max(1, min(1000 * (job.deadline - time.time()) / 2, max(attempt_ms, _MIN_ROUTING_MS)))


async def _by_rules(job: Job, request: RouteRequest, rules: RuleSet) -> Decision:
    """A rule that reads a long text would hold up the event loop."""
    decide = partial(without_model, request, Policy(rules), job.trace_id)
    if not rules.rules or job.size <= _MAX_BYTES_ON_LOOP:
        return decide()
    threads = _LARGE_TEXTS if job.size > _LARGE_BYTES else None
    return await asyncio.get_running_loop().run_in_executor(threads, decide)


async def default_agents(job: Job) -> list[str]:
    """Returns the router's default agent and the gateway's own, in the order that routing has."""
    backend, rules = job.snapshot.backend, job.snapshot.rules or RuleSet()
    routers = await backend.adefault_agent() if backend else rules.default_agent
    return [name for name in (routers, job.config.default_agent) if name and _is_allowed(job, name)]


def _is_allowed(job: Job, name: str) -> bool:
    return job.envelope.allows(name) and may_call(job, name)


def route_request(job: Job) -> RouteRequest:
    """An input that is not a conversation is still valid, and the rules route it."""
    task, intent = job.fields["task"], job.route.intent
    body = {"task": task, "current_agent": job.current_agent, "user_id": job.user_id}
    body |= {"incumbent": job.envelope.incumbent, "options": job.envelope.options}
    with suppress(RequestError):
        if (request := RouteRequest.parse(body)).turns() or not intent:
            return request
    return RouteRequest.parse(body | {"task": task | {"input": intent}})


def has_service(config: Config) -> bool:
    """A bundle that routes in this process stores nothing."""
    return "://" in (config.router or "")


async def pass_on(config: Config, method: str, path: str, by: Caller, body: Any = None) -> Any:
    """`router_key` may be an admin's, so a caller who is none says so."""
    headers = {"Authorization": f"Bearer {config.router_key}"} if config.router_key else {}
    if not by.is_admin:
        headers["X-Reach-On-Behalf-Of"] = quote(by.name or "")
    try:
        url = URL(str(URL(config.router or "")).rstrip("/") + path, encoded=True)
        async with aiohttp.request(
            method, url, json=body, headers=headers, timeout=_TIMEOUT
        ) as got:
            if (fields := await got.json()) is not None and got.ok:
                return fields
            message = f"The routing service answered {got.status}: {fields['error']['message']}"
    except (aiohttp.ClientError, TimeoutError, ValueError, LookupError, TypeError):
        raise ReachError("ROUTER_FAILED", "The routing service gave no usable answer.") from None
    if got.status in (401, 403):
        message += " Check router_key."
    code = {404: "NOT_FOUND", 409: "INVALID_REQUEST", 422: "INVALID_REQUEST"}.get(got.status)
    raise ReachError(code or "ROUTER_FAILED", message)
