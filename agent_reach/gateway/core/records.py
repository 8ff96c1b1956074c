"""What is known of a task, in memory and on disk alike."""

import hashlib
import json
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from pydantic_core import to_json

from agent_reach.gateway.core.job import Job
from agent_reach.protocol.envelope import VERSION, text_of

_SUMMARY = 200  # characters
_SORTED = json.JSONEncoder(sort_keys=True)


@dataclass
class TaskRecord:
    """A row of `tasks`."""

    id: str
    trace_id: str
    fingerprint: str
    mode: str
    state: str
    at: float
    started_at: float | None
    ended_at: float | None
    retries: int
    input_summary: str
    envelope: bytes | None
    answer: bytes | None
    callback_url: str | None
    webhook: str | None

    @classmethod
    def of(cls, job: Job) -> "TaskRecord":
        task, route = job.envelope.task, job.envelope.route
        asked = [task.type, task.input, task.context.user_id, route.target_agent]
        if job.source or route.capability or route.workflow:
            asked += [job.source, route.capability, route.workflow]
        return cls(
            id=task.id,
            trace_id=job.trace_id,
            fingerprint=hashlib.sha256(_SORTED.encode(asked).encode()).hexdigest()[:32],
            mode="sync",
            state="pending",
            at=job.accepted,
            started_at=None,
            ended_at=None,
            retries=0,
            input_summary=_summary(text_of(task.input) or task.input),
            envelope=None,
            answer=None,
            callback_url=route.callback_url,
            webhook=None,
        )

    def row(self) -> dict[str, Any]:
        return vars(self).copy()

    def to_dict(self) -> dict[str, Any]:
        """The answer, once there is one, and the task's history."""
        ended = json.loads(self.answer) if self.answer else {"output": None, "error": None}
        output = ended["output"]
        said = output.get("summary", output) if isinstance(output, dict) else output
        times = {"created_at": self.at, "started_at": self.started_at, "ended_at": self.ended_at}
        return {
            "protocol_version": VERSION,
            "trace_id": self.trace_id,
            "task_id": self.id,
            **ended,
            "status": self.state,
            **{
                name: at and datetime.fromtimestamp(at, UTC).isoformat()
                for name, at in times.items()
            },
            "retries": self.retries,
            "input_summary": self.input_summary,
            "output_summary": None if said is None else _summary(said),
            "webhook": self.webhook,
        }


def _summary(value: Any) -> str:
    return (value if isinstance(value, str) else to_json(value).decode())[:_SUMMARY]
