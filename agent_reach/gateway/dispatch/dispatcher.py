"""The dispatcher takes a task from routing to its result, however the task arrived."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

from pydantic_core import to_json

from agent_reach.gateway.core.completions import completion_of
from agent_reach.gateway.core.job import Job, Reply
from agent_reach.gateway.dispatch.delivery import Delivery, may_retry
from agent_reach.gateway.dispatch.parts import merge_outputs, part_envelope, part_messages
from agent_reach.gateway.dispatch.routing import Plan, default_agents, route_job, route_request
from agent_reach.gateway.dispatch.workflows import Workflows
from agent_reach.gateway.storage.base import StateStore
from agent_reach.gateway.storage.sessions import Sessions
from agent_reach.gateway.storage.tables import FEEDBACK
from agent_reach.gateway.telemetry.tracing import Span
from agent_reach.protocol.envelope import new_id, response_body
from agent_reach.protocol.errors import NotMine, ReachError
from router_model import Decision, RouteRequest
from router_model.schema.decision import Part, Verdict
from router_model.schema.identity import stored_turns
from router_model.schema.request import Turn, messages_of

Source = Literal["chosen", "next_candidate", "fallback_agents", "default"]


@dataclass(frozen=True)
class _Delivered:
    agent: str  # the name that the router knows. The reply may name an instance
    source: Source
    reply: Reply


class Dispatcher:
    def __init__(self, delivery: Delivery, workflows: Workflows, store: StateStore) -> None:
        self._delivery, self._workflows, self._store = delivery, workflows, store
        self._sessions = Sessions(store)

    async def plan(self, job: Job, span: Span) -> Plan:
        """Chooses the agents or the workflow, and sets the task's mode."""
        snapshot, route, sessions = job.snapshot, job.route, self._sessions
        if route.workflow:
            plan = Plan(None, workflow=await self._workflows.pin(job))
            span.attributes["workflow"] = plan.workflow and plan.workflow.name
        elif target := route.target_agent or route.capability or await sessions.a2a_agent(job):
            plan = Plan(target)
            span.attributes["target"] = target
        elif target := await sessions.tool_caller(job):
            plan = Plan(target, is_routed=True)
            span.attributes["tool_caller"] = target
        else:
            split = snapshot.config.split if route.split is None else route.split
            plan = await self._route(job, span, split=split)
        agents = [snapshot.config.agents.get(part.agent or "") for part in plan.parts or [plan]]
        by_rule = snapshot.rule_modes.get(plan.decision.rule or "") if plan.decision else None
        by_agent = any(agent and agent.mode == "async" for agent in agents)
        route.mode = route.mode or by_rule or ("async" if by_agent else "sync")
        return plan

    async def _route(self, job: Job, span: Span, *, split: bool) -> Plan:
        return await route_job(job, self._delivery.discovered(), self._sessions, span, split=split)

    async def execute(self, job: Job, plan: Plan, span: Span) -> Reply:
        if plan.workflow:  # no one agent gave its answer
            reply = await self._workflows.run(job, plan.workflow, span)
            self._sessions.set_current_agent(job, None)
            return reply
        _set_routing(job, plan.decision)
        if plan.parts:
            answers, reply = await self._run_parts(job, plan.parts, span)
        else:
            answer = await self._answer(job, plan.agent, plan.decision, span, plan.is_routed)
            answers, reply = [answer], answer.reply
            self._sessions.set_tool_caller(job, answer.agent, reply.output)
        # The default agent only stands in, and the session returns to its agent when that is back.
        if agents := [answer.agent for answer in answers if answer.source != "default"]:
            self._sessions.set_current_agent(job, agents[-1], reply.output)
        return reply

    async def _run_parts(
        self, job: Job, planned: Sequence[Part], span: Span
    ) -> tuple[list[_Delivered], Reply]:
        """Returns the answers of the parts that succeeded, and the merged reply."""
        texts = part_messages(route_request(job).turns()[-1].text, [part.text for part in planned])
        runs = (
            self._run_part(job, text, job.subtask_id(str(number)), part, span)
            for number, (part, text) in enumerate(zip(planned, texts, strict=True), 1)
        )
        answers, parts = zip(*await asyncio.gather(*runs), strict=True)
        if not (answered := list(filter(None, answers))):
            raise ReachError(**parts[0]["error"], output=parts[0]["output"])
        if failed := len(parts) - len(answered):
            span.attributes["failed_parts"] = failed
        output = merge_outputs(parts, job.config.merge, show_failures=job.is_chat)
        return answered, Reply("", output, {"failed_parts": failed})

    async def _run_part(
        self, whole: Job, text: str, task_id: str, part: Part, parent: Span
    ) -> tuple[_Delivered | None, dict[str, Any]]:
        # The part shares the whole task's list of attempts. Only the merged answer is streamed.
        job = replace(whole, fields=part_envelope(whole.fields, text, task_id), stream=None)
        _set_routing(job, part)
        job.route.mode = whole.route.mode
        attributes = {name: getattr(part, name) for name in ("agent", "reason", "confidence")}
        with parent.child("part", **attributes) as span:
            try:
                answer = await self._answer(job, part.agent, part, span, is_routed=True)
                agent, result = answer.reply.agent, answer.reply.output
                if job.is_chat:
                    result = completion_of(result)["choices"][0]["message"].get("content")
            except ReachError as error:
                answer, agent, result = None, part.agent or "", error
                span.fail(error)
        response = response_body(None, None, result)
        outcome = {name: response[name] for name in ("status", "output", "error")}
        return answer, {"text": part.text, "agent": agent} | outcome

    async def _answer(
        self, job: Job, first: str | None, verdict: Verdict | None, span: Span, is_routed: bool
    ) -> _Delivered:
        """Offers the task to one agent after another, until one of them succeeds."""
        errors: dict[str, ReachError] = {}  # by agent, in the order of the attempts
        queue: list[tuple[str, Source]] = [(first, "chosen")] if first else []
        queue += [(name, "fallback_agents") for name in job.route.fallback_agents]
        may_default = first and is_routed  # a caller that names its agents gets no other
        while queue:
            agent, source = queue[0]
            if errors:
                previous, cause = next(reversed(errors.items()))
                why = {"agent": agent, "source": source, "after": previous, "cause": cause.message}
                with span.child("fallback", **why):
                    pass
            try:
                reply = await self._delivery.deliver(job, agent, span)
            except ReachError as error:
                errors[agent] = error
            else:
                # A fallback agent takes anything, so its success says nothing of the right label.
                if source == "next_candidate":
                    self._record_hint(job, agent, verdict)
                return _Delivered(agent, source, reply)
            if not may_retry(job, errors[agent]):
                break
            if isinstance(errors[agent], NotMine):
                verdict = verdict or (await self._route(job, span, split=False)).decision
                _set_routing(job, verdict)
                ranked = (option.agent for option in (verdict.candidates if verdict else ()))
                if untried := [name for name in ranked if name not in errors]:
                    queue.insert(0, (untried[0], "next_candidate"))
            if may_default and all(name in errors for name, _ in queue):
                queue = [(name, "default") for name in await default_agents(job)]
                may_default = False
            queue = [(name, source) for name, source in queue if name not in errors]
        raise _failure(errors)

    def _record_hint(self, job: Job, agent: str, verdict: Verdict | None) -> None:
        """No person has seen that the agent is the right one, so the label is a model's."""
        request = route_request(job)
        # The router decided a part alone. Like its store, keep no system prompt or tool's result.
        turns = [Turn(verdict.text)] if isinstance(verdict, Part) else request.turns()
        messages = messages_of(stored_turns(turns))
        fields: dict[str, Any] = {"messages": messages}
        if messages and (isinstance(verdict, Part) or not request.messages):
            fields = {"text": messages[0]["content"]}
        current = None if isinstance(verdict, Part) else request.current_agent
        known = {"session_id": request.session_id, "user_id": job.user_id, "current_agent": current}
        fields |= {name: value for name, value in known.items() if value}
        label = to_json(fields | {"agent": agent, "labelled_by": "model"})
        row = {"id": new_id("hint"), "at": time.time(), "user_id": job.user_id, "row": label}
        self._store.put_later(FEEDBACK, row)
        if backend := job.snapshot.backend:
            decision_id = verdict.decision_id if isinstance(verdict, Decision) else None
            backend.feedback(decision_id or RouteRequest.parse(fields), agent, labelled_by="model")


def _set_routing(job: Job, verdict: Verdict | None) -> None:
    """A part has its own candidates, and the id of the whole request's decision."""
    if verdict:
        decision_id = getattr(verdict, "decision_id", job.routing["decision_id"])
        candidates = list(map(asdict, verdict.candidates))
        job.routing = {"decision_id": decision_id, "candidates": candidates}


def _failure(errors: dict[str, ReachError]) -> ReachError:
    """An agent's failure tells the caller more than a fallback agent's absence does."""
    failure = ReachError("AGENT_NOT_FOUND", "No agent takes this request.")
    for agent, error in errors.items():
        if error.code not in ("AGENT_NOT_FOUND", "NOT_MINE"):
            failure = ReachError(error.code, f'"{agent}": {error.message}', error.output)
        elif failure.code == "AGENT_NOT_FOUND":
            prefix = f'"{agent}": ' if isinstance(error, NotMine) else ""
            failure = ReachError(failure.code, prefix + error.message)
    return failure
