"""The tasks that run in this process: the state of each, their limits, and session locks."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Literal

from pydantic_core import to_json

from agent_reach.gateway.cluster.base import Cluster
from agent_reach.gateway.cluster.replicated_map import ReplicatedMap
from agent_reach.gateway.core.job import Job, Reply, TaskRecord, digest
from agent_reach.gateway.dispatch.routing import Plan
from agent_reach.protocol.errors import ReachError
from server_platform.logs import log_access
from server_platform.sqlite_file import StoreUnavailable

_MAX_RESTARTS = 5  # a task that brings the gateway down must not do so for ever
_INTERRUPTED = "The gateway stopped while an agent had this task, which may or may not be done."
_MAX_PER_TRACE = 200  # this limit ends a loop of agents that call the gateway with no token
_MAX_BYTES = 512 << 20  # the total size of the running tasks' requests
_HEAVY_BYTES = 1 << 20  # larger tasks share a lower limit too


@dataclass
class ActiveTask:
    job: Job
    record: TaskRecord
    restarted: bool = False
    stored: bool = False
    # This is set when the caller can get a response: an async task is stored, or a sync one ended.
    answerable: asyncio.Event = field(default_factory=asyncio.Event)
    done: asyncio.Event = field(default_factory=asyncio.Event)
    work: asyncio.Task[None] | None = None
    store_error: StoreUnavailable | None = None
    # To cancel the task is to cancel this. `work` follows only once the claim has its answer.
    wanted: asyncio.Future[None] = field(default_factory=asyncio.Future)

    @property
    def can_wait(self) -> bool:
        """Returns whether it may be left for another process to deliver again."""
        is_under_way = self.record.mode == "async" and self.record.state == "running"
        return is_under_way and self.job.route.idempotent

    @property
    def is_durable(self) -> bool:
        """A task that nobody waits for, or that must not run twice, is stored at start and end."""
        return self.job.route.mode == "async" or not self.job.route.idempotent

    def keep_envelope(self) -> None:
        """An agent's own call must not be rerun with more rights, nor a chat with no client."""
        job, fields = self.job, self.job.fields
        if job.caller or job.is_chat:
            task = {"id": job.task.id, "input": None, "context": {"user_id": job.user_id}}
            fields = fields | {"task": task, "route": {"idempotent": False}}
        self.record.envelope = to_json(fields)

    async def reportable(self) -> TaskRecord:
        """An end is told only once it is stored, since a crash could still undo it."""
        if self.record.ended_at:
            await self.done.wait()
        return self.record

    def interrupt(self, _: object = None) -> None:
        """A task that has ended is left to store its end."""
        if self.work and not self.record.ended_at:
            self.work.cancel()

    def check_may_run(self) -> None:
        """From here on, a cancellation interrupts the work."""
        if self.wanted.cancelled():
            raise asyncio.CancelledError
        self.wanted.add_done_callback(self.interrupt)
        may_repeat = self.job.route.idempotent and self.record.retries <= _MAX_RESTARTS
        if self.restarted and not may_repeat:
            raise ReachError("AGENT_FAILED", _INTERRUPTED)

    def finish(self, plan: Plan, result: Reply | ReachError) -> None:
        job, record = self.job, self.record
        agent = (isinstance(result, Reply) and result.agent) or None
        decision = plan.decision.to_dict() if plan.decision else None
        routing = {"agent": agent, "decision": decision, "attempts": job.attempts}
        record.finish(job.trace_id, result, routing | {"skipped": job.skipped})
        planned = len(plan.workflow.steps if plan.workflow else plan.parts) or 1
        record.retries += max(0, len(job.attempts) - planned)
        if record.mode == "async":  # the request's own log line was written when it was accepted
            fields = {"trace_id": job.trace_id, "task_id": record.id}
            log_access("task", fields | {"agent": agent, "state": record.state})


class Admission:
    def __init__(self, cluster: Cluster) -> None:
        self._locks = ReplicatedMap(cluster, "locks")  # a task's id, by session
        self._per_trace: Counter[str] = Counter()
        self._tasks = self._bytes = self._heavy_bytes = 0

    def has_room_for(self, job: Job) -> bool:
        return not (
            self._tasks >= job.config.max_tasks
            or self._per_trace[job.trace_id] >= _MAX_PER_TRACE
            or self._bytes > _MAX_BYTES
            or (job.size > _HEAVY_BYTES and self._heavy_bytes > 2 * job.config.max_buffered_bytes)
        )

    def count(self, job: Job, change: Literal[1, -1]) -> None:
        """Counts a task that starts, or one that has ended."""
        self._tasks += change
        self._bytes += change * job.size
        self._heavy_bytes += change * job.size if job.size > _HEAVY_BYTES else 0
        self._per_trace[job.trace_id] += change
        if not self._per_trace[job.trace_id]:
            del self._per_trace[job.trace_id]

    def check_lock(self, job: Job) -> None:
        lock = self._locks.get(session) if (session := _session_of(job)) else None
        if lock and lock[1] != job.task.id:
            raise _locked()

    @asynccontextmanager
    async def session_lock(self, job: Job) -> AsyncIterator[None]:
        if not (job.route.exclusive and (session := _session_of(job))):
            yield
            return
        if not await self._locks.claim(session, job.task.id):
            raise _locked()
        try:
            yield
        finally:
            self._locks.release(session, job.task.id)


def _session_of(job: Job) -> str | None:
    """A call that an agent makes for its running task is part of that task, so no lock binds it."""
    session = None if job.caller else job.task.context.session_id
    return session and digest([job.session_owner, session])


def _locked() -> ReachError:
    return ReachError("SESSION_LOCKED", "An exclusive task of this session is running.")
