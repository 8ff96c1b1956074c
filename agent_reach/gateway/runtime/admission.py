"""Whether a task may start: the limits on running tasks, and the locks of exclusive ones."""

from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from agent_reach.gateway.cluster.base import Cluster
from agent_reach.gateway.cluster.replicated_map import ReplicatedMap
from agent_reach.gateway.core.job import Job
from agent_reach.protocol.errors import ReachError

_MAX_PER_TRACE = 200  # this limit ends a loop of agents that call the gateway with no token
_MAX_HELD_BYTES = 512 << 20  # the total size of the running tasks' requests
_HEAVY_BYTES = 1 << 20  # larger tasks share a lower limit too


class TaskCapacity:
    def __init__(self) -> None:
        self._tasks = 0
        self._per_trace: Counter[str] = Counter()
        self._held_bytes: Counter[bool] = Counter()  # by whether the task is heavy

    def has_room_for(self, job: Job) -> bool:
        return not (
            self._tasks >= job.config.max_tasks
            or self._per_trace[job.trace_id] >= _MAX_PER_TRACE
            or self._held_bytes.total() > _MAX_HELD_BYTES
            or (_is_heavy(job) and self._held_bytes[True] > 2 * job.config.max_buffered_bytes)
        )

    def take(self, job: Job) -> None:
        self._count(job, 1)

    def release(self, job: Job) -> None:
        self._count(job, -1)
        if not self._per_trace[job.trace_id]:
            del self._per_trace[job.trace_id]

    def _count(self, job: Job, sign: int) -> None:
        self._tasks += sign
        self._per_trace[job.trace_id] += sign
        self._held_bytes[_is_heavy(job)] += sign * job.size


def _is_heavy(job: Job) -> bool:
    return job.size > _HEAVY_BYTES


class SessionLocks:
    def __init__(self, cluster: Cluster) -> None:
        self._holders = ReplicatedMap(cluster, "locks")  # a task's id, by session

    def check(self, job: Job) -> None:
        """A call that an agent makes for its running task is part of that task, so it passes."""
        session = job.envelope.task.context.session_id
        held = self._holders.get(session) if session and not job.caller else None
        if held and held[1] != job.envelope.task.id:
            raise _locked()

    @asynccontextmanager
    async def held_by(self, job: Job) -> AsyncIterator[None]:
        task, session = job.envelope.task, job.envelope.task.context.session_id
        if not (session and job.envelope.route.exclusive) or job.caller:
            yield
            return
        if not await self._holders.claim(session, task.id):
            raise _locked()
        try:
            yield
        finally:
            self._holders.release(session, task.id)


def _locked() -> ReachError:
    return ReachError("SESSION_LOCKED", "An exclusive task of this session is running.")
