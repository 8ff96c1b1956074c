"""Which agents get a task, and in which order."""

from contextlib import suppress
from dataclasses import dataclass, replace

from agent_reach.errors import ReachError
from agent_reach.gateway.job import Job
from agent_reach.gateway.spans import Span, Tracer
from gateway_plugin.bodies import read_body
from router_model import Decision, RequestError, RouteRequest, RuleSet
from router_model.decision import Part, Policy, without_model

_MAX_DEPTH = 8  # agents that call agents


@dataclass(frozen=True)
class Choice:
    agent: str | None
    decision: Decision | None = None  # None for an explicit target
    parts: tuple[Part, ...] = ()  # empty unless they go to different agents


def callable_agents(job: Job) -> list[str]:
    """For an agent's own call: those that it may call, less those already waiting for it."""
    agents = job.current.setup.config.agents
    if job.caller is None:
        return list(agents)
    allowed = agents[job.caller.agent].may_call
    return [name for name in (agents if allowed is None else allowed) if name not in job.callers]


def check_call(job: Job) -> None:
    if job.caller is None:
        return
    route, agents = job.envelope.route, job.current.setup.config.agents
    named = [name for name in (route.target_agent, *route.fallback_agents) if name in agents]
    if len(job.callers) >= _MAX_DEPTH or route.target_agent in job.callers:
        chain = " > ".join([*job.callers, route.target_agent or "..."])
        raise ReachError("CALL_LOOP", f"These calls loop, or are over {_MAX_DEPTH} deep: {chain}.")
    for name in set(named) - set(callable_agents(job)):
        raise ReachError("CALL_PERMISSION_DENIED", f'"{job.caller.agent}" may not call "{name}".')


async def choose(job: Job, tracer: Tracer, parent: Span, *, splitting: bool) -> Choice:
    """The router is asked even where a match rule holds, since NOT_MINE needs its ranking."""
    setup, backend = job.current.setup, job.current.backend
    with tracer.span("route", job.trace_id, parent.id) as span:
        request = request_of(job).model_copy(
            update={"agents": callable_agents(job), "split": splitting}
        )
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
    with suppress(RequestError):
        return read_body({"task": job.fields["task"]})[0]
    return read_body({"task": job.fields["task"] | {"input": None}})[0]
