"""The record of a task, which is the same in memory and in the store."""

import hashlib
import json
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from pydantic_core import to_json

from agent_reach.gateway.core.job import Job, Reply
from agent_reach.protocol.envelope import VERSION, response_body, text_of
from agent_reach.protocol.errors import ReachError

_SUMMARY_CHARS = 200
_SORTED = json.JSONEncoder(sort_keys=True)


@dataclass(kw_only=True)
class TaskRecord:
    """The fields are the columns of the table `tasks`."""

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
