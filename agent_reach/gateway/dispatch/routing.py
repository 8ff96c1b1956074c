"""Which agents get a task, and in which order."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace

from agent_reach.gateway.core.job import Job
from agent_reach.gateway.dispatch.workflow_schema import Definition
from agent_reach.gateway.telemetry.tracing import Span, Tracer
from agent_reach.protocol.errors import ReachError
from gateway_plugin.bodies import read_body
from router_model import Decision, RequestError, RouteRequest, RuleSet
from router_model.routing.decide import without_model
from router_model.rules.policy import Policy
from router_model.schema.decision import Part

_MAX_DEPTH = 8  # agents that call agents


@dataclass(frozen=True)
class Choice:
    agent: str | None
    decision: Decision | None = None  # None for an explicit target
    parts: tuple[Part, ...] = ()  # empty unless they go to different agents
    workflow: Definition | None = None


def _may_call(job: Job, name: str) -> bool:
    """For an agent's own call: it must be allowed, and not already be waiting for the caller."""
    own = job.current.setup.config.agents.get(job.caller.agent) if job.caller else None
    allowed = own is None or own.may_call is None or name in own.may_call
    return allowed and name not in job.callers


def check_call(job: Job) -> None:
    if job.caller is None:
        return
    route = job.envelope.route
    if len(job.callers) >= _MAX_DEPTH or route.target_agent in job.callers:
        chain = " > ".join([*job.callers, route.target_agent or "..."])
        raise ReachError("CALL_LOOP", f"These calls loop, or are over {_MAX_DEPTH} deep: {chain}.")
    for name in filter(None, (route.target_agent, route.capability, *route.fallback_agents)):
        if not _may_call(job, name):
            message = f'"{job.caller.agent}" may not call "{name}".'
            raise ReachError("CALL_PERMISSION_DENIED", message)


async def choose(
    job: Job, connected: Iterable[str], tracer: Tracer, parent: Span, *, splitting: bool
) -> Choice:
    """The router is asked even where a match rule holds, since NOT_MINE needs its ranking."""
    setup, backend = job.current.setup, job.current.backend
    with tracer.span("route", job.trace_id, parent.id) as span:
        reachable = dict.fromkeys((*setup.config.agents, *connected))
        agents = [name for name in reachable if _may_call(job, name)]
        request = request_of(job).model_copy(update={"agents": agents, "split": splitting})
        if backend:
            decision = await backend.aroute(request, trace_id=job.trace_id)
        else:
            decision = without_model(request, Policy(setup.rules or RuleSet()), job.trace_id)
        if (pinned := without_model(request, Policy(setup.match_rules), job.trace_id)).agent:
            decision = replace(
                decision, agent=pinned.agent, source="rule", reason="pinned", rule=pinned.rule
            )
        elif decision.agent is None and setup.config.default_agent in (request.agents or ()):
            decision = replace(decision, agent=setup.config.default_agent, source="default")
        told = ("agent", "source", "reason", "rule", "confidence", "threshold", "decision_id")
        span.attributes.update({name: getattr(decision, name) for name in told})
    parts = decision.parts or ()
    apart = len({part.agent for part in parts}) > 1 and decision.reason != "pinned"
    taken = all(part.source in ("model", "rule") for part in parts)
    return Choice(decision.agent, decision, parts if apart and taken else ())


def request_of(job: Job) -> RouteRequest:
    """An input that is no conversation is the agent's business, and the rules' to route."""
    task, intent = job.fields["task"], job.envelope.route.intent
    with suppress(RequestError):
        if (request := read_body({"task": task})[0]).turns() or not intent:
            return request
    return read_body({"task": task | {"input": intent}})[0]
