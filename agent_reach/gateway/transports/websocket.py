"""Getting a task to a connected agent, and its answer back."""

import hashlib
import json
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from agent_reach.gateway.auth.suspensions import Oversight
from agent_reach.gateway.broker.agents import Member
from agent_reach.gateway.broker.balancing import Group, Want
from agent_reach.gateway.broker.connection import BROKER, Outcome
from agent_reach.gateway.broker.connection_pool import Ask, Switchboard
from agent_reach.gateway.broker.messages import result_of
from agent_reach.gateway.broker.registry import Roster
from agent_reach.gateway.core.job import Job, Reply, Result
from agent_reach.gateway.storage.base import State
from agent_reach.gateway.storage.objects import Objects
from agent_reach.gateway.storage.tables import AFFINITIES, note
from agent_reach.gateway.telemetry.tracing import Span
from agent_reach.gateway.transports.json_client import NoAnswer
from agent_reach.protocol.errors import ReachError
from agent_reach.protocol.frames import as_call, envelope_of

_REJOIN_S = 4  # time for an SDK's first attempt to connect again, and often its second
_RENEW_AFFINITY_S = 3600

Send = Callable[[Span, str], Awaitable[Result]]  # takes the attempt's span and token


class Handover:
    def __init__(
        self,
        roster: Roster,
        switchboard: Switchboard,
        state: State,
        objects: Objects,
        oversight: Oversight,
    ) -> None:
        self._roster, self._switchboard, self._state = roster, switchboard, state
        self._objects, self._oversight = objects, oversight

    async def to_group(
        self, job: Job, group: Group, attempt: Callable[[str, Send], Awaitable[Reply]]
    ) -> Reply:
        config, route = job.current.setup.config, job.envelope.route
        accept_s, total_s = job.limits_s()
        strategy, start = route.strategy or config.strategy, time.monotonic()
        session = job.envelope.task.context.session_id if strategy == "affinity" else None
        key = session and hashlib.sha256(json.dumps([session, *group]).encode()).hexdigest()[:32]
        kept = await self._state.get(AFFINITIES, key) if key else None
        before = json.loads(kept["value"]) if kept else None
        tried = [earlier["agent"] for earlier in job.attempts]
        # One that timed out may have the result by now, so it is asked once more before another.
        if tried:
            slow = (job.attempts[-1]["error"] or {}).get("code") == "AGENT_TIMEOUT"
            preferred = tried[-1] if slow and tried.count(tried[-1]) == 1 else None
        else:
            preferred = before
        want = Want(group, route.required_traits, strategy, job.callers, preferred, tried)
        member = await self._roster.take(want, accept_s, config.max_queued, job.patient_until)
        try:
            stale = not kept or time.time() - kept["at"] > _RENEW_AFFINITY_S
            if key and (stale or member.id != before):
                self._state.put_later(AFFINITIES, note(key, member.id))
            waited = time.monotonic() - start
            send = partial(self._send, job, group, member, accept_s - waited, total_s - waited)
            return await attempt(member.id, send)
        finally:
            self._roster.release(member)

    async def _send(
        self,
        job: Job,
        group: Group,
        member: Member,
        accept_s: float,
        total_s: float,
        span: Span,
        token: str,
    ) -> Result:
        frame = await self._request(job, group, member, accept_s, span, token)
        ask = Ask(job.envelope.task.id, frame, accept_s, total_s, needs_room=True)
        try:
            result = _result(await self._outcome(job, member, ask))
        except ReachError as error:
            is_its_fault = getattr(error, "may_have_started", True) and error.status in (502, 504)
            if is_its_fault and member.count(False, job.current.setup.config.breaker):
                self._oversight.alert("breaker_open", member.id)
            raise
        member.failures = 0
        return result

    async def _outcome(self, job: Job, member: Member, ask: Ask) -> Outcome:
        """A process that comes back is asked again, which is no retry: it knows the task."""
        end = time.monotonic() + ask.total_s

        def emit(event: list[Any]) -> None:
            job.report(event[0], event[1] | {"agent": member.id})

        outcome = await self._switchboard.ask(member, ask, emit)
        unsent, instance = outcome.get("unsent"), member.registration.instance
        while outcome["kind"] == "dropped" and outcome["may_return"] and instance:
            wait_s = min(_REJOIN_S, end - time.monotonic())
            again = await self._roster.arrival(member.id, wait_s, after=member)
            if again is None or again.registration.instance != instance:
                break
            member, ask = again, ask._replace(total_s=end - time.monotonic(), needs_room=False)
            with self._roster.occupying(member):
                outcome = await self._switchboard.ask(member, ask, emit)
            unsent = unsent and outcome.get("unsent")
        return outcome | {"unsent": unsent}

    async def _request(
        self, job: Job, group: Group, member: Member, accept_s: float, span: Span, token: str
    ) -> str:
        task, (kind, name) = job.envelope.task, group
        # A 1.0 caller or the router names an agent, which may have one handler of that name.
        capability = name if name in member.registration.capabilities else None
        payload = {
            "task_id": task.id,
            "capability": capability,
            "input_data": await self._objects.small(task.input),
            "context": await self._objects.small(job.fields["task"].get("context") or {}),
            "token": token,
        }
        envelope = envelope_of(
            "TASK_REQUEST",
            job.source or BROKER,
            payload,
            session_id=task.context.session_id,
            trace_id=job.trace_id,
            target={"type": "capability" if kind == "capability" else "agent", "value": name},
            timeout_ms=round(1000 * accept_s),
        )
        return as_call(envelope, task.id)


def _result(outcome: Outcome) -> Result:
    if outcome["kind"] == "answer":
        return result_of(outcome["type"], outcome["payload"])
    if outcome["kind"] == "timeout":
        raise NoAnswer("It did not answer in time.", may_have_started=True, code="AGENT_TIMEOUT")
    if outcome["kind"] == "untouched":
        raise NoAnswer(outcome["message"], may_have_started=False, code=outcome["code"])
    raise NoAnswer("The connection to it broke.", may_have_started=not outcome["unsent"])
