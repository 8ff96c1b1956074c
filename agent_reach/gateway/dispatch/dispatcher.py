"""The dispatcher takes a task from routing to its result, however the task arrived."""

import asyncio
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pydantic_core import to_json

from agent_reach.gateway.core.background import BackgroundJobs
from agent_reach.gateway.core.job import Job, Reply
from agent_reach.gateway.dispatch.current_agents import CurrentAgents
from agent_reach.gateway.dispatch.delivery import Delivery, may_retry
from agent_reach.gateway.dispatch.merging import merge_outputs
from agent_reach.gateway.dispatch.parts import part_envelope, part_messages
from agent_reach.gateway.dispatch.routing import Plan, route_job, route_request
from agent_reach.gateway.dispatch.workflows import Workflows
from agent_reach.gateway.storage.base import StateStore
from agent_reach.gateway.storage.tables import FEEDBACK
from agent_reach.gateway.telemetry.tracing import Span, Tracer
from agent_reach.protocol.envelope import Envelope, response_body
from agent_reach.protocol.errors import NotMine, ReachError
from router_model import Decision, RouteRequest
from router_model.schema.decision import Part, Verdict


class Dispatcher:
    def __init__(self, delivery: Delivery, workflows: Workflows, tracer: Tracer, store: StateStore):
        self._delivery, self._workflows = delivery, workflows
        self._tracer, self._store = tracer, store
        self._current_agents = CurrentAgents(store)
        self._feedback = BackgroundJobs()

    async def plan(self, job: Job, span: Span) -> Plan:
        """Chooses the agents or the workflow, and sets the task's mode."""
        snapshot, route = job.snapshot, job.envelope.route
        if route.workflow:
            plan = Plan(None, workflow=await self._workflows.pin(job))
            span.attributes["workflow"] = plan.workflow and plan.workflow.name
        elif target := route.target_agent or route.capability or await self._delivery.owner_of(job):
            plan = Plan(target)
            span.attributes["target"] = target
        else:
            split = snapshot.config.split if route.split is None else route.split
            plan = await self._route(job, span, split=split)
        agents = [snapshot.config.agents.get(part.agent or "") for part in plan.parts or [plan]]
        by_rule = snapshot.rule_modes.get(plan.decision.rule or "") if plan.decision else None
        by_agent = any(agent and agent.mode == "async" for agent in agents)
        route.mode = route.mode or by_rule or ("async" if by_agent else "sync")
        return plan

    async def _route(self, job: Job, span: Span, *, split: bool) -> Plan:
        discovered = self._delivery.discovered()
        return await route_job(
            job, discovered, self._current_agents, self._tracer, span, split=split
        )

    async def execute(self, job: Job, plan: Plan, span: Span) -> Reply:
        if plan.workflow:  # no one agent gave its answer
            name, reply = None, await self._workflows.run(job, plan.workflow, span)
        elif plan.parts:
            name, reply = await self._run_parts(job, plan.parts, span)
        else:
            name, reply = await self._first_to_succeed(job, plan.agent, plan.decision, span)
        self._current_agents.record(job, name)
        return reply

    async def _run_parts(self, job: Job, planned: Sequence[Part], span: Span) -> tuple[str, Reply]:
        """Returns the agent of the last part that succeeded, and the merged reply."""
        texts = part_messages(route_request(job).turns()[-1].text, [part.text for part in planned])
        runs = (
            self._run_part(job, part_envelope(job.fields, text, number), part, span)
            for number, (part, text) in enumerate(zip(planned, texts, strict=True), 1)
        )
        names, parts = zip(*await asyncio.gather(*runs), strict=True)
        if not (answered := list(filter(None, names))):
            raise ReachError(**parts[0]["error"])
        metrics = {"failed_parts": sum(bool(part["error"]) for part in parts)}
        return answered[-1], Reply("", merge_outputs(parts, job.config.merge), metrics)

    async def _run_part(
        self, whole: Job, fields: dict[str, Any], part: Part, parent: Span
    ) -> tuple[str | None, dict[str, Any]]:
        # The part shares the whole task's list of attempts.
        job = replace(whole, fields=fields, envelope=Envelope.parse(fields))
        job.envelope.route.mode = whole.envelope.route.mode
        attributes = {name: getattr(part, name) for name in ("agent", "reason", "confidence")}
        with self._tracer.span("part", job.trace_id, parent.id, **attributes) as span:
            try:
                answered, reply = await self._first_to_succeed(job, part.agent, part, span)
                agent, result = reply.agent, reply.output
            except ReachError as error:
                answered, agent, result, span.error = None, part.agent or "", error, error.code
        response = response_body(None, None, result)
        outcome = {name: response[name] for name in ("status", "output", "error")}
        return answered, {"text": part.text, "agent": agent} | outcome

    async def _first_to_succeed(
        self, job: Job, first: str | None, verdict: Verdict | None, span: Span
    ) -> tuple[str, Reply]:
        """Returns the name that the router knows too, since a reply may name an instance."""
        queue = deque(filter(None, (first, *job.envelope.route.fallback_agents)))
        tried: set[str] = set()
        failure = ReachError("AGENT_NOT_FOUND", "No agent takes this request.")
        next_best = None
        while queue:
            if (agent := queue.popleft()) in tried:
                continue
            tried.add(agent)
            try:
                reply = await self._delivery.deliver(job, agent, span)
            except ReachError as error:
                failure = _most_informative(failure, error, agent)
                if not may_retry(job, error):
                    break
                if isinstance(error, NotMine):
                    verdict = verdict or (await self._route(job, span, split=False)).decision
                    ranked = (option.agent for option in verdict.candidates) if verdict else ()
                    if next_best := next((name for name in ranked if name not in tried), None):
                        queue.appendleft(next_best)
                continue
            # A fallback agent takes anything, so its success says nothing of the right label.
            if agent == next_best:
                self._record_feedback(job, agent, verdict)
            return agent, reply
        raise failure

    def _record_feedback(self, job: Job, agent: str, verdict: Verdict | None) -> None:
        request = route_request(job)
        if isinstance(verdict, Part):  # the router decided the piece alone
            request = RouteRequest(text=verdict.text, session_id=request.session_id)
        stored = {"text", "messages", "session_id", "current_agent"}
        row = request.model_dump(include=stored, exclude_none=True)
        self._store.put_later(FEEDBACK, {"at": time.time(), "row": to_json(row | {"agent": agent})})
        if backend := job.snapshot.backend:
            subject = verdict.decision_id if isinstance(verdict, Decision) else request
            self._feedback.start(backend.afeedback(subject, agent))


def _most_informative(earlier: ReachError, error: ReachError, agent: str) -> ReachError:
    """An agent's failure tells the caller more than a fallback agent's absence does."""
    if error.code not in ("AGENT_NOT_FOUND", "NOT_MINE"):
        return ReachError(error.code, f'"{agent}": {error.message}', error.output)
    if earlier.code != "AGENT_NOT_FOUND":
        return earlier
    if isinstance(error, NotMine):
        return ReachError("AGENT_NOT_FOUND", f'"{agent}": {error.message}')
    return error
