"""A task in flight, the token that an agent holds while it works on one, and its record."""

import asyncio
import hashlib
import json
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from math import inf
from typing import Any

from pydantic_core import to_json

from agent_reach.gateway.config.loader import Snapshot
from agent_reach.gateway.core.completions import Stream
from agent_reach.protocol.envelope import VERSION, Envelope, response_body, text_of
from agent_reach.protocol.errors import ReachError

AGENT_OWNER = "agent:"  # with its id, it owns the tasks that an agent's key sends

AgentOutput = tuple[Any, dict[str, Any]]  # an agent's output and metrics
Listener = Callable[[str, dict[str, Any]], None]  # takes a message's type and payload
_SUMMARY_CHARS = 200
_SORTED = json.JSONEncoder(sort_keys=True)


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:32]


@dataclass
class Job:
    fields: dict[str, Any]  # the envelope as it was sent
    snapshot: Snapshot  # a task keeps the configuration that it began with
    caller: "TaskToken | None" = None  # the calling agent's token, if an agent sent the task
    owner: str | None = None  # the name of the key that sent it
    accepted: float = field(default_factory=time.time)
    attempts: list[dict[str, Any]] = field(default_factory=list)
    skipped: list[dict[str, Any]] = field(default_factory=list)  # agents that got no attempt
    source: str | None = None  # the id of the WebSocket client that sent it
    size: int = 0  # bytes
    current_agent: str | None = None  # who has the conversation, as the router was told
    # What its agent is told of the router's decision.
    routing: dict[str, Any] = field(default_factory=lambda: {"decision_id": None, "candidates": []})
    reconnect_deadline: float = 0.0  # after a restart, agents get time to connect again
    listeners: dict[str, Listener] = field(default_factory=dict)  # by source
    is_chat: bool = False  # a chat client waits for it, and cannot ask for it again
    stream: Stream | None = None  # it is there if that client wants the answer in pieces

    def __post_init__(self) -> None:
        """Raises `ReachError` if the fields are no envelope."""
        self.envelope = Envelope.parse(self.fields)
        self.task, self.route = self.envelope.task, self.envelope.route
        self.config, self.trace_id = self.snapshot.config, self.envelope.trace_id
        self.user_id = self.task.context.user_id
        self.strategy = self.route.strategy or self.config.strategy
        self.deadline = self.accepted + (self.task.context.expires_in or inf)

    @property
    def session_owner(self) -> str | None:
        """Each key has its own sessions. Those of agents are one set, since their ids change."""
        return AGENT_OWNER if (self.owner or "").startswith(AGENT_OWNER) else self.owner

    @property
    def reads_any_object(self) -> bool:
        is_admins = self.owner in self.config.admin_keys and self.owner not in self.config.api_keys
        return is_admins or self.session_owner in (None, AGENT_OWNER)

    def subtask_id(self, name: str) -> str:
        """An SDK answers a known id with its earlier result, so no caller may hit on this one."""
        return f"{self.task.id[:160]}.{name}.{digest([self.trace_id, self.accepted])[:12]}"

    def report(self, kind: str, payload: dict[str, Any]) -> None:
        for listener in self.listeners.values():
            listener(kind, payload)

    @property
    def has_expired(self) -> bool:
        return time.time() >= self.deadline - 0.002  # a timer may fire a little early

    def timeouts_s(self, agent_ms: float | None = None) -> tuple[float, float]:
        """Returns how long an attempt may take until the agent accepts, and in total.

        In a stream, the first limit holds for each piece.
        """
        config, route, left_s = self.config, self.route, self.deadline - time.time()
        if self.stream:
            piece_ms = route.timeout_ms or agent_ms or config.timeout_ms
            total_s = min(max(piece_ms, config.async_timeout_ms) / 1000, left_s)
            return min(piece_ms / 1000, total_s), total_s
        default_ms = config.async_timeout_ms if route.mode == "async" else config.timeout_ms
        total_ms = route.timeout_ms or agent_ms or max(default_ms, route.accept_timeout_ms or 0)
        total_s = min(total_ms / 1000, left_s)
        return min(total_s, (route.accept_timeout_ms or total_ms) / 1000), total_s

    @property
    def a2a_task_id(self) -> str | None:
        """The A2A agent's task that this one continues."""
        task_id = (self.task.context.model_extra or {}).get("a2a_task_id")
        return task_id if isinstance(task_id, str) else None

    @property
    def callers(self) -> list[str]:
        return [*self.caller.job.callers, self.caller.agent] if self.caller else []

    def allows_tool(self, name: str) -> bool:
        """An agent that calls another can narrow the tool scope, and never widen it."""
        scope, caller = self.envelope.tool_scope(), self.caller
        return (scope is None or name in scope) and (not caller or caller.job.allows_tool(name))


@dataclass
class TaskToken:
    """A token ends with its attempt, and so do the tasks and approvals that it started."""

    job: Job
    agent: str
    span_id: str
    secret: str = ""
    accept: Callable[[], None] = lambda: None  # ends the time that the agent has to accept
    awaited_tool: str | None = None  # its call waits for approval
    ended: bool = False
    timed_out: bool = False
    children: set[asyncio.Future[Any]] = field(default_factory=set)
    tool_ms: float = 0.0

    def is_excused(self, error: ReachError) -> bool:
        """A caller's own limit, or a wait for approval, is no failure of the agent."""
        config, route = self.job.config, self.job.route
        own_ms = listed.timeout_ms if (listed := config.agents.get(self.agent)) else None
        total_ms = own_ms or (
            config.async_timeout_ms if route.mode == "async" else config.timeout_ms
        )
        return error.code == "AGENT_TIMEOUT" and (
            self.awaited_tool is not None
            or self.job.has_expired
            or (route.timeout_ms or total_ms) < total_ms
            or (route.accept_timeout_ms or inf) < (own_ms or config.timeout_ms)
        )


@dataclass(frozen=True)
class Reply:
    agent: str
    output: Any
    metrics: dict[str, Any]


@dataclass(kw_only=True)
class TaskRecord:
    """It is the same in memory and in the store. The fields are the columns of `tasks`."""

    id: str
    trace_id: str
    fingerprint: str
    mode: str = "sync"
    state: str = "pending"
    at: float
    started_at: float | None = None
    ended_at: float | None = None
    retries: int = 0
    input_summary: str
    envelope: bytes | None = None
    answer: bytes | None = None
    callback_url: str | None
    webhook: str | None = None
    owner: str | None = None
    user_id: str | None = None

    @classmethod
    def of(cls, job: Job) -> "TaskRecord":
        task, route = job.task, job.route
        identity = [task.type, task.input, task.context.user_id, route.target_agent]
        if job.source or route.capability or route.workflow:
            identity += [job.source, route.capability, route.workflow]
        return cls(
            id=task.id,
            trace_id=job.trace_id,
            fingerprint=hashlib.sha256(_SORTED.encode(identity).encode()).hexdigest()[:32],
            at=job.accepted,
            input_summary=_summary(text_of(task.input) or task.input),
            callback_url=route.callback_url,
            owner=job.owner,
            user_id=job.user_id,
        )

    def is_repeated_by(self, other: "TaskRecord") -> bool:
        return (self.fingerprint, self.owner) == (other.fingerprint, other.owner)

    def finish(self, trace_id: str, result: Reply | ReachError, routing: dict[str, Any]) -> None:
        self.ended_at = time.time()
        metrics = {
            "total_ms": 1000 * (self.ended_at - self.at),
            "queue_ms": 1000 * ((self.started_at or self.ended_at) - self.at),
        }
        if isinstance(result, Reply):
            body = response_body(trace_id, self.id, result.output, result.metrics | metrics)
            self.state = body["status"]
        else:
            body = response_body(trace_id, self.id, result, metrics)
            self.state = "cancelled" if result.code == "TASK_CANCELLED" else "failed"
        self.answer, self.envelope = to_json(body | {"routing": routing}), None
        self.webhook = "pending" if self.callback_url else None

    def row(self) -> dict[str, Any]:
        return vars(self).copy()

    def to_dict(self) -> dict[str, Any]:
        """Returns the task's history, with its response once there is one."""
        response = json.loads(self.answer) if self.answer else {"output": None, "error": None}
        output = response["output"]
        summary = output.get("summary", output) if isinstance(output, dict) else output
        return {
            "protocol_version": VERSION,
            "trace_id": self.trace_id,
            "task_id": self.id,
            **response,
            "status": self.state,
            "created_at": _iso(self.at),
            "started_at": _iso(self.started_at),
            "ended_at": _iso(self.ended_at),
            "retries": self.retries,
            "input_summary": self.input_summary,
            "output_summary": None if summary is None else _summary(summary),
            "webhook": self.webhook,
        }


def _iso(timestamp: float | None) -> str | None:
    return datetime.fromtimestamp(timestamp, UTC).isoformat() if timestamp else None


def _summary(value: Any) -> str:
    return (value if isinstance(value, str) else to_json(value).decode())[:_SUMMARY_CHARS]
