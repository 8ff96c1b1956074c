"""What the gateway remembers of conversations, apart for each key.

It lies in the state, so replicas share it, and it expires.
"""

import json
import time
from contextlib import suppress
from typing import Annotated, Any

from pydantic import Field, TypeAdapter, ValidationError

from agent_reach.gateway.config.schema import as_list
from agent_reach.gateway.core.completions import tool_calls_of
from agent_reach.gateway.core.job import Job, digest
from agent_reach.gateway.storage.base import StateStore
from agent_reach.gateway.storage.tables import A2A_TASKS, AFFINITIES, Row, Table, value_row
from agent_reach.protocol.envelope import Name, text_of
from server_platform.sqlite_file import StoreUnavailable

_OPTIONS: TypeAdapter[list[str]] = TypeAdapter(Annotated[list[Name], Field(max_length=100)])


class Sessions:
    def __init__(self, store: StateStore) -> None:
        self._store = store

    async def current_agent(self, job: Job) -> tuple[str | None, list[str]]:
        """Returns the agent that last answered in the session, and the options that it offered."""
        agent, *options = as_list(await self._get(job, _session_key(job)))
        return agent, options

    def set_current_agent(self, job: Job, agent: str | None, output: Any = None) -> None:
        """An output's `options` count only if they can be names of agents."""
        offered = output.get("options") if isinstance(output, dict) else None
        try:
            self._put(job, _session_key(job), [agent, *_OPTIONS.validate_python(offered or [])])
        except ValidationError:
            self._put(job, _session_key(job), agent)

    async def tool_caller(self, job: Job) -> str | None:
        """Returns the agent whose tool calls a chat's last messages answer.

        The router would choose by the user's words again, and miss an agent that stood in.
        """
        messages = job.task.input["messages"] if job.is_chat else ()
        if not messages or messages[-1]["role"] != "tool":
            return None
        turn = next((item for item in reversed(messages) if item["role"] != "tool"), None)
        agent = await self._get(job, _tool_key(job, tool_calls_of(turn)))
        return agent if agent and job.envelope.allows(agent) else None

    def set_tool_caller(self, job: Job, agent: str, output: Any) -> None:
        self._put(job, _tool_key(job, tool_calls_of(output) if job.is_chat else []), agent)

    async def affinity(self, job: Job, group: tuple[str, str]) -> Any:
        """Returns the id of the connected agent that the session last had in this group."""
        return await self._get(job, _affinity_key(job, group))

    def set_affinity(self, job: Job, group: tuple[str, str], agent_id: str) -> None:
        self._put(job, _affinity_key(job, group), agent_id)

    async def a2a_agent(self, job: Job) -> str | None:
        """Returns the A2A agent that waits for this task as a reply."""
        row = await self._row(job, A2A_TASKS, job.a2a_task_id)
        return row["agent"] if row else None

    async def set_a2a_agent(self, job: Job, task_id: str, agent: str) -> None:
        row = {"id": _owned(job, task_id), "at": time.time(), "agent": agent}
        await self._store.put(A2A_TASKS, row)

    async def _row(self, job: Job, table: Table, key: str | None) -> Row | None:
        """A row of an earlier release has no owner, and serves every key until it expires."""
        for row_id in dict.fromkeys([_owned(job, key), key]) if key else ():
            if row := await self._store.get(table, row_id):
                return row
        return None

    async def _get(self, job: Job, key: str | None) -> Any:
        """A task is still delivered, as if it were the first, while the store cannot be read."""
        with suppress(StoreUnavailable):
            row = await self._row(job, AFFINITIES, key)
            # SQLite deletes old rows only now and then.
            if row and time.time() - row["at"] < job.config.retention_days * 86_400:
                return json.loads(row["value"])
        return None

    def _put(self, job: Job, key: str | None, value: Any) -> None:
        """The row is written no later than the task's record, which a shared store waits for."""
        if key:
            self._store.put_later(AFFINITIES, value_row(_owned(job, key), value))


def _owned(job: Job, key: str) -> str:
    return digest([job.session_owner, key]) if job.owner else key


def _session_key(job: Job) -> str | None:
    """A call that an agent makes has its task's session, but is no turn of that conversation."""
    session = None if job.caller else job.task.context.session_id
    return session and digest({"user": job.user_id, "session": session})


def _tool_key(job: Job, calls: list[dict[str, Any]]) -> str | None:
    """Some models number their calls from zero, so an id alone does not tell chats apart."""
    return digest([job.user_id, text_of(job.task.input), calls[0].get("id")]) if calls else None


def _affinity_key(job: Job, group: tuple[str, str]) -> str | None:
    session = job.task.context.session_id if job.strategy == "affinity" else None
    return session and digest([session, *group])
