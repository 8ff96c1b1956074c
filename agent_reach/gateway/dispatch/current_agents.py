"""Who has each conversation: the agent that last answered, or that waits for a tool's result."""

import hashlib
import json
import time
from contextlib import suppress
from typing import Annotated, Any

from pydantic import Field, TypeAdapter, ValidationError

from agent_reach.gateway.config.schema import as_list
from agent_reach.gateway.core.completions import tool_calls_of
from agent_reach.gateway.core.job import Job
from agent_reach.gateway.storage.base import StateStore
from agent_reach.gateway.storage.tables import A2A_TASKS, AFFINITIES, value_row
from agent_reach.protocol.envelope import Name, text_of
from server_platform.sqlite_file import StoreUnavailable

_OPTIONS: TypeAdapter[list[str]] = TypeAdapter(Annotated[list[Name], Field(max_length=100)])


class CurrentAgents:
    """The names are rows of the state's affinities, so replicas share them, and they expire."""

    def __init__(self, store: StateStore) -> None:
        self._store = store

    async def find(self, job: Job) -> tuple[str | None, list[str]]:
        """Returns the session's agent, and the options that it last offered."""
        agent, *options = await self._find(job, _session_key(job))
        return agent, options

    async def find_a2a_agent(self, job: Job) -> str | None:
        row = await self._store.get(A2A_TASKS, job.a2a_task_id) if job.a2a_task_id else None
        return row["agent"] if row else None

    async def find_tool_caller(self, job: Job) -> str | None:
        """Returns the agent whose tool calls a chat's last messages answer.

        The router would choose by the user's words again, and miss an agent that stood in.
        """
        messages = job.task.input["messages"] if job.is_chat else ()
        if not messages or messages[-1]["role"] != "tool":
            return None
        turn = next((item for item in reversed(messages) if item["role"] != "tool"), None)
        agent, *_ = await self._find(job, _tool_key(job, tool_calls_of(turn)))
        return agent if agent and job.envelope.allows(agent) else None

    async def _find(self, job: Job, key: str | None) -> list[Any]:
        """A task is still routed, by its own words, while the store cannot be read."""
        with suppress(StoreUnavailable):
            row = await self._store.get(AFFINITIES, key) if key else None
            # SQLite deletes old rows only now and then.
            if row and time.time() - row["at"] < job.config.retention_days * 86_400:
                return as_list(json.loads(row["value"]))
        return [None]

    def record(self, job: Job, agent: str | None, output: Any = None) -> None:
        """An output's `options` count only if they can be names of agents."""
        offered = output.get("options") if isinstance(output, dict) else None
        try:
            self._put(_session_key(job), [agent, *_OPTIONS.validate_python(offered or [])])
        except ValidationError:
            self._put(_session_key(job), agent)

    def record_tool_caller(self, job: Job, agent: str, output: Any) -> None:
        self._put(_tool_key(job, tool_calls_of(output) if job.is_chat else []), agent)

    def _put(self, key: str | None, value: Any) -> None:
        """The row is written no later than the task's record, which a shared store waits for."""
        if key:
            self._store.put_later(AFFINITIES, value_row(key, value))


def _session_key(job: Job) -> str | None:
    """A call that an agent makes has its task's session, but is no turn of that conversation."""
    context = job.task.context
    if job.caller or not context.session_id:
        return None
    return _digest({"user": context.user_id, "session": context.session_id})


def _tool_key(job: Job, calls: list[dict[str, Any]]) -> str | None:
    """Some models number their calls from zero, so an id alone does not tell chats apart."""
    if not calls:
        return None
    task = job.task
    return _digest([task.context.user_id, text_of(task.input), calls[0].get("id")])


def _digest(owner: Any) -> str:
    return hashlib.sha256(json.dumps(owner).encode()).hexdigest()[:32]
