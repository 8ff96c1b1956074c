"""The transport to agents that are connected to the broker."""

import time
from collections.abc import AsyncGenerator
from functools import partial
from typing import Any

from agent_reach.gateway.broker.agents import ConnectedAgent, Group, Selector
from agent_reach.gateway.broker.broker import Broker
from agent_reach.gateway.broker.connection import BROKER, Outcome, PeerRequest
from agent_reach.gateway.broker.messages import parse_result
from agent_reach.gateway.core.completions import chunk_of
from agent_reach.gateway.core.job import AgentOutput, Job, TaskToken
from agent_reach.gateway.storage.base import StateStore
from agent_reach.gateway.storage.objects import ObjectStore
from agent_reach.gateway.storage.sessions import Sessions
from agent_reach.gateway.telemetry.tracing import Span
from agent_reach.gateway.transports.base import Target, Transport
from agent_reach.protocol.envelope import delta_of
from agent_reach.protocol.errors import ReachError
from agent_reach.protocol.frames import encode_call

_RECONNECT_S = 4  # covers an SDK's first attempt to connect again, and often its second


class WebSocketTransport(Transport):
    def __init__(self, broker: Broker, store: StateStore, objects: ObjectStore) -> None:
        self._broker, self._registry = broker, broker.registry
        self._store, self._objects, self._sessions = store, objects, Sessions(store)

    def serves(self, job: Job, agent: str) -> bool:
        """A configured agent yields only to connected ones that offer the requested capability."""
        is_requested = agent == job.route.capability
        is_offered = is_requested and bool(self._registry.members(("capability", agent)))
        return is_offered or agent not in job.config.agents

    def discovered(self) -> list[str]:
        return self._registry.names()

    async def targets(self, job: Job, agent: str) -> AsyncGenerator[Target, None]:
        """Yields one agent of the group, whose slot is held until the attempt has ended."""
        task_id, group, start = job.task.id, self._group(job, agent), time.monotonic()
        accept_s, total_s = job.timeouts_s()
        previous = await self._sessions.affinity(job, group)
        selector = self._selector(job, group, previous)
        limits = accept_s, job.config.max_queued, job.reconnect_deadline
        with self._registry.releasing(await self._registry.acquire(selector, *limits)) as chosen:
            # A session leaves an agent that has failed this task only for one that succeeds.
            if not (is_on_trial := previous in selector.avoided):
                self._sessions.set_affinity(job, group, chosen.id)
            queued_s = time.monotonic() - start
            idle_s = accept_s if job.stream else None
            times = accept_s - queued_s, total_s - queued_s

            async def send(span: Span, token: TaskToken) -> AgentOutput:
                token.accept = partial(self._broker.tell, chosen, "accept", task_id)
                frame = await self._frame(job, group, chosen, times[0], token.secret)
                request = PeerRequest(task_id, frame, *times, needs_slot=True, idle_s=idle_s)
                result = await self._send(token, chosen, request)
                if is_on_trial:
                    self._sessions.set_affinity(job, group, chosen.id)
                return result

            yield Target(chosen.id, send, {}, partial(self._broker.stop, chosen, task_id))

    def _selector(self, job: Job, group: Group, previous: str | None) -> Selector:
        """The session's agent is preferred, unless it has failed this task."""
        failed = [attempt for attempt in job.attempts if attempt["error"]]
        names = [attempt["agent"] for attempt in failed]
        preferred = None if previous in names else previous
        # An agent that timed out may have the result by now, so it gets one more attempt first.
        timed_out = failed and failed[-1]["error"]["code"] == "AGENT_TIMEOUT"
        members = (agent.id for agent in self._registry.members(group))
        if timed_out and names.count(names[-1]) == 1 and names[-1] in members:
            preferred = names[-1]
        excluded = {*job.callers, *job.envelope.exclude}
        return Selector(group, job.route.required_traits, job.strategy, excluded, preferred, names)

    def _group(self, job: Job, agent: str) -> Group:
        """A name that the router chose may be a capability. One that the caller gave is not."""
        route = job.route
        is_explicit = agent == route.target_agent or agent in route.fallback_agents
        if agent != route.capability and (is_explicit or self._registry.members(("name", agent))):
            return "name", agent
        return "capability", agent

    async def _send(
        self, token: TaskToken, agent: ConnectedAgent, request: PeerRequest
    ) -> AgentOutput:
        job = token.job
        try:
            outcome = await self._outcome(job, agent, request)
            await self._objects.assign(outcome, job.owner, job.user_id)
            result = parse_result(outcome)
        except ReachError as error:
            counts = getattr(error, "started", True) and not token.is_excused(error)
            if counts and agent.breaker.record_failure(error, job.config.breaker):
                self._store.alert("breaker_open", agent.id)
            raise
        agent.breaker.record_success()
        return result

    async def _outcome(self, job: Job, agent: ConnectedAgent, request: PeerRequest) -> Outcome:
        """A process that reconnects gets the request again. It knows the task, so it runs once.

        A stream is not taken up again, since the pieces of the meantime are lost.
        """
        deadline = time.monotonic() + request.total_s

        def emit(event: list[Any]) -> None:
            job.report(event[0], event[1] | {"agent": agent.id})
            if job.stream and (text := delta_of(event[1].get("progress"))):
                job.stream.write(agent.id, chunk_of({"content": text}))

        outcome = await self._broker.request(agent, request, emit)
        unsent, instance = outcome.get("unsent"), agent.registration.instance
        can_resume = instance and not job.stream
        while outcome["kind"] == "dropped" and outcome["may_return"] and can_resume:
            wait_s = min(_RECONNECT_S, deadline - time.monotonic())
            reconnected = await self._registry.wait_for_agent(agent.id, wait_s, after=agent)
            if reconnected is None or reconnected.registration.instance != instance:
                break
            request = request._replace(total_s=deadline - time.monotonic(), needs_slot=False)
            reconnected.running += 1  # it already has the task, so it needs no free slot
            with self._registry.releasing(reconnected) as agent:
                outcome = await self._broker.request(agent, request, emit)
            unsent = unsent and outcome.get("unsent")
        return outcome | {"unsent": unsent}

    async def _frame(
        self, job: Job, group: Group, agent: ConnectedAgent, accept_s: float, token: str
    ) -> str:
        task, (kind, name) = job.task, group
        context = job.fields["task"].get("context") or {}
        payload = {
            "task_id": task.id,
            # A 1.0 caller or the router names an agent, which may have a handler of that name.
            "capability": name if name in agent.registration.capabilities else None,
            "input_data": await self._objects.offload(task.input, job),
            "context": await self._objects.offload(context, job),
            "routing": job.routing,
            "token": token,
        }
        extra = {
            "session_id": task.context.session_id,
            "trace_id": job.trace_id,
            "target": {"type": "capability" if kind == "capability" else "agent", "value": name},
            "timeout_ms": round(1000 * accept_s),
        }
        return encode_call("TASK_REQUEST", job.source or BROKER, payload, task.id, **extra)
