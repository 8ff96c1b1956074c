"""The agent that last answered in each session, which the router is told with a follow-up."""

import hashlib
import json
import time
from contextlib import suppress

from agent_reach.gateway.core.job import Job
from agent_reach.gateway.storage.base import StateStore
from agent_reach.gateway.storage.tables import AFFINITIES, value_row
from serving.platform.sqlite_file import StoreUnavailable


class CurrentAgents:
    """The names are rows of the state's affinities, so replicas share them, and they expire."""

    def __init__(self, store: StateStore) -> None:
        self._store = store

    async def find(self, job: Job) -> str | None:
        """A task is still routed, by its own words, while the store cannot be read."""
        with suppress(StoreUnavailable):
            row = await self._store.get(AFFINITIES, key) if (key := _key(job)) else None
            # SQLite deletes old rows only now and then.
            if row and time.time() - row["at"] < job.config.retention_days * 86_400:
                agent: str | None = json.loads(row["value"])
                return agent
        return None

    def record(self, job: Job, agent: str | None) -> None:
        """The row is written no later than the task's record, which a shared store waits for."""
        if key := _key(job):
            self._store.put_later(AFFINITIES, value_row(key, agent))


def _key(job: Job) -> str | None:
    """A call that an agent makes has its task's session, but is no turn of that conversation."""
    context = job.envelope.task.context
    if job.caller or not context.session_id:
        return None
    owner = json.dumps({"user": context.user_id, "session": context.session_id})
    return hashlib.sha256(owner.encode()).hexdigest()[:32]
