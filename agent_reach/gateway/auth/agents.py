"""What an agent may do: the ids that its key registers, its token's calls, and its suspension."""

import hmac
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from agent_reach.gateway.cluster.base import Cluster
from agent_reach.gateway.config.schema import Config
from agent_reach.gateway.core.job import Job, TaskToken
from agent_reach.gateway.storage.base import StateStore
from agent_reach.gateway.storage.tables import SUSPENSIONS, Row, value_row
from agent_reach.protocol.errors import ReachError
from server_platform.sqlite_file import StoreUnavailable

_PREFIX = "task-token-"
_MAX_DEPTH = 8  # of agents that call agents
_MAX_SUSPENDED = 100_000


def issuer_of(token: str) -> str:
    """Returns the id of the issuing replica, or "" if this is not a task token."""
    return token.removeprefix(_PREFIX).partition(".")[0] if token.startswith(_PREFIX) else ""


class TaskTokens:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._by_token: dict[str, TaskToken] = {}
        cluster.handlers["token's sender"] = self._local_sender

    def get(self, token: str) -> TaskToken | None:
        return self._by_token.get(token)

    async def sender_of(self, token: str) -> Any:
        """Returns the owner and the user of the token's task, or None if it is live nowhere."""
        with suppress(ReachError):
            return await self._cluster.call(issuer_of(token), "token's sender", token)
        return None

    def _local_sender(self, token: str) -> tuple[str | None, str | None] | None:
        return (found.job.owner, found.job.user_id) if (found := self.get(token)) else None

    @contextmanager
    def issue(self, task_token: TaskToken) -> Iterator[None]:
        task_token.secret = f"{_PREFIX}{self._cluster.id}.{os.urandom(20).hex()}"
        self._by_token[task_token.secret] = task_token
        try:
            yield
        except ReachError as error:
            task_token.timed_out = error.code == "AGENT_TIMEOUT"
            if task_token.timed_out and (tool := task_token.awaited_tool):
                error.message = f'Its call of "{tool}" was not approved in time.'
            raise
        finally:
            del self._by_token[task_token.secret]
            task_token.ended = True
            for child in task_token.children:
                child.cancel()


def id_patterns_for(key: str, config: Config) -> list[str]:
    return [
        pattern
        for pattern, keys in config.agent_keys.items()
        if any(hmac.compare_digest(key.encode(), known.encode()) for known in keys)
    ]


def may_call(job: Job, name: str) -> bool:
    """An agent may call those on its `may_call` list, unless they are already waiting for it."""
    caller = job.config.agents.get(job.caller.agent) if job.caller else None
    allowed = caller is None or caller.may_call is None or name in caller.may_call
    return allowed and name not in job.callers


def check_call(job: Job) -> None:
    if job.caller is None:
        return
    route = job.route
    if len(job.callers) >= _MAX_DEPTH or route.target_agent in job.callers:
        chain = " > ".join([*job.callers, route.target_agent or "..."])
        raise ReachError("CALL_LOOP", f"These calls loop, or are over {_MAX_DEPTH} deep: {chain}.")
    for name in filter(None, (route.target_agent, route.capability, *route.fallback_agents)):
        if not may_call(job, name):
            message = f'"{job.caller.agent}" may not call "{name}".'
            raise ReachError("CALL_PERMISSION_DENIED", message)


class Suspensions:
    def __init__(self, store: StateStore, cluster: Cluster) -> None:
        self._store, self._cluster = store, cluster
        self.agents: dict[str, dict[str, Any]] = {}  # who took each one out, and when
        self._started = self._applied = 0  # refreshes
        cluster.handlers["suspensions"] = self.refresh

    async def update(self, agent: str, suspended: bool, by: str | None) -> bool:
        """Returns whether this call is the one that made the change."""
        if suspended:
            changed = await self._store.swap(SUSPENSIONS, agent, None, value_row(agent, {"by": by}))
        elif row := await self._store.get(SUSPENSIONS, agent):
            changed = await self._store.swap(SUSPENSIONS, agent, row["value"], None)
        else:
            changed = False
        with suppress(StoreUnavailable):  # the change is made, and the periodic refresh finds it
            await self.refresh()
        await self._cluster.call_peers("suspensions")
        return changed

    async def refresh(self) -> None:
        turn = self._started = self._started + 1
        rows = await self._store.newest(SUSPENSIONS, _MAX_SUSPENDED)
        if turn > self._applied:  # a periodic read that began before a change must not undo it
            self._applied, self.agents = turn, {row["id"]: _details_of(row) for row in rows}


def _details_of(suspension: Row) -> dict[str, Any]:
    value = json.loads(suspension["value"])  # before format 3 it was `true`
    return (value if isinstance(value, dict) else {}) | {"at": suspension["at"]}
