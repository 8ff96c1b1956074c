"""Whether a task may start: the limits on running tasks, and the locks of exclusive ones."""

from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Literal

from agent_reach.gateway.cluster.base import Cluster
from agent_reach.gateway.cluster.replicated_map import ReplicatedMap
from agent_reach.gateway.core.job import Job, digest
from agent_reach.protocol.errors import ReachError

_MAX_PER_TRACE = 200  # this limit ends a loop of agents that call the gateway with no token
_MAX_BYTES = 512 << 20  # the total size of the running tasks' requests
_HEAVY_BYTES = 1 << 20  # larger tasks share a lower limit too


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
