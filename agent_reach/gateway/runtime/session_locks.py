"""Session locks, which exclusive tasks hold."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from agent_reach.gateway.cluster.base import Cluster
from agent_reach.gateway.cluster.replicated_map import ReplicatedMap
from agent_reach.gateway.core.job import Job
from agent_reach.protocol.errors import ReachError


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
