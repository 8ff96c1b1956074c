"""A task from its choice of agents to its result. It knows nothing of how the task arrived."""

import asyncio
import time
from collections import deque
from dataclasses import replace
from typing import Any

from pydantic_core import to_json

from agent_reach.gateway.broker.registry import Roster
from agent_reach.gateway.core.background import Chores
from agent_reach.gateway.core.job import Job, Reply
from agent_reach.gateway.dispatch.delivery import Delivery, may_go_on
from agent_reach.gateway.dispatch.merging import merged, narrowed
from agent_reach.gateway.dispatch.routing import Choice, choose, request_of
from agent_reach.gateway.dispatch.workflows import Workflows
from agent_reach.gateway.storage.base import State
from agent_reach.gateway.storage.tables import FEEDBACK
from agent_reach.gateway.telemetry.tracing import Span, Tracer
from agent_reach.gateway.transports.a2a import A2a
from agent_reach.protocol.envelope import Envelope, answer
from agent_reach.protocol.errors import NotMine, ReachError
from router_model import Decision
from router_model.schema.decision import Part, Verdict


class Dispatcher:
    def __init__(
        self,
        delivery: Delivery,
        workflows: Workflows,
        roster: Roster,
        a2a: A2a,
        tracer: Tracer,
        state: State,
    ) -> None:
        self._delivery, self._workflows, self._roster = delivery, workflows, roster
        self._a2a, self._tracer, self._state = a2a, tracer, state
        self._feedback = Chores()

    async def plan(self, job: Job, span: Span) -> Choice:
        """Also settles the task's mode."""
        setup, route = job.current.setup, job.envelope.route
        if route.workflow:
            choice = Choice(None, workflow=await self._workflows.pinned(job))
            span.attributes["workflow"] = choice.workflow and choice.workflow.name
        elif target := route.target_agent or route.capability or await self._a2a.owner_of(job):
            choice = Choice(target)
            span.attributes["target"] = target
        else:
            splitting = setup.config.split if route.split is None else route.split
            choice = await self._choose(job, span, splitting=splitting)
        agents = [setup.config.agents.get(at.agent or "") for at in choice.parts or [choice]]
        by_rule = setup.rule_modes.get(choice.decision.rule or "") if choice.decision else None
        by_agent = any(agent and agent.mode == "async" for agent in agents)
        route.mode = route.mode or by_rule or ("async" if by_agent else "sync")
        return choice

    async def _choose(self, job: Job, span: Span, *, splitting: bool) -> Choice:
        return await choose(job, self._roster.names(), self._tracer, span, splitting=splitting)

    async def carry_out(self, job: Job, choice: Choice, span: Span) -> Reply:
        if choice.workflow:
            return await self._workflows.run(job, choice.workflow, span)
        if not choice.parts:
            return await self._first_to_succeed(job, choice.agent, choice.decision, span)
        pieces = (
            self._part(job, part, number, span) for number, part in enumerate(choice.parts, 1)
        )
        parts = await asyncio.gather(*pieces)
        if all(part["error"] for part in parts):
            raise ReachError(**parts[0]["error"])
        metrics = {"failed_parts": sum(bool(part["error"]) for part in parts)}
        return Reply("", merged(parts, job.current.setup.config.merge), metrics)

    async def _part(self, whole: Job, part: Part, number: int, parent: Span) -> dict[str, Any]:
        fields = narrowed(whole.fields, part.text, number)
        # It shares the whole task's list of attempts.
        job = replace(whole, fields=fields, envelope=Envelope.parse(fields))
        job.envelope.route.mode = whole.envelope.route.mode
        facts = {name: getattr(part, name) for name in ("agent", "reason", "confidence")}
        with self._tracer.span("part", job.trace_id, parent.id, **facts) as span:
            try:
                reply = await self._first_to_succeed(job, part.agent, part, span)
                agent, result = reply.agent, reply.output
            except ReachError as error:
                agent, result, span.error = part.agent or "", error, error.code
        ended = answer(None, None, result)
        return {"text": part.text, "agent": agent} | {
            k: ended[k] for k in ("status", "output", "error")
        }

    async def _first_to_succeed(
        self, job: Job, first: str | None, verdict: Verdict | None, span: Span
    ) -> Reply:
        waiting = deque(filter(None, (first, *job.envelope.route.fallback_agents)))
        tried: set[str] = set()
        failure = ReachError("AGENT_NOT_FOUND", "No agent takes this request.")
        next_best = None
        while waiting:
            if (agent := waiting.popleft()) in tried:
                continue
            tried.add(agent)
            try:
                reply = await self._delivery.to_agent(job, agent, span)
            except ReachError as error:
                failure = _more_telling(failure, error, agent)
                if not may_go_on(job, error):
                    break
                if isinstance(error, NotMine):
                    verdict = verdict or (await self._choose(job, span, splitting=False)).decision
                    ranked = (at.agent for at in verdict.candidates) if verdict else ()
                    if next_best := next((name for name in ranked if name not in tried), None):
                        waiting.appendleft(next_best)
                continue
            # A fallback agent takes anything, so its success says nothing of the right label.
            if agent == next_best:
                self._keep_feedback(job, agent, verdict)
            return reply
        raise failure

    def _keep_feedback(self, job: Job, agent: str, verdict: Verdict | None) -> None:
        request = request_of(job)
        row = request.model_dump(include={"text", "messages", "session_id"}, exclude_none=True)
        self._state.put_later(FEEDBACK, {"at": time.time(), "row": to_json(row | {"agent": agent})})
        if backend := job.current.backend:
            about = verdict.decision_id if isinstance(verdict, Decision) else request
            self._feedback.start(backend.afeedback(about, agent))


def _more_telling(earlier: ReachError, error: ReachError, agent: str) -> ReachError:
    """That an agent failed says more than that the next one does not exist."""
    if error.code not in ("AGENT_NOT_FOUND", "NOT_MINE"):
        return ReachError(error.code, f'"{agent}": {error.message}', error.output)
    if earlier.code != "AGENT_NOT_FOUND":
        return earlier
    return (
        ReachError("AGENT_NOT_FOUND", f'"{agent}": {error.message}')
        if isinstance(error, NotMine)
        else error
    )
