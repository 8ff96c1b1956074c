"""Writing the end of a task into its record."""

import time
from typing import Any

from pydantic_core import to_json

from agent_reach.gateway.core.job import Job, Reply
from agent_reach.gateway.core.records import TaskRecord
from agent_reach.gateway.dispatch.routing import Choice
from agent_reach.gateway.telemetry.tracing import Span
from agent_reach.protocol.envelope import answer
from agent_reach.protocol.errors import ReachError
from serving.platform.logs import log_access


def conclude(
    record: TaskRecord, job: Job, choice: Choice | None, result: Reply | ReachError, span: Span
) -> None:
    record.ended_at = time.time()
    reply = result if isinstance(result, Reply) else None
    metrics = (reply.metrics if reply else {}) | {
        "total_ms": 1000 * (record.ended_at - record.at),
        "queue_ms": 1000 * ((record.started_at or record.ended_at) - record.at),
    }
    agent = (reply and reply.agent) or None
    decision = choice.decision.to_dict() if choice and choice.decision else None
    ended: dict[str, Any] = answer(
        job.trace_id, record.id, reply.output if reply else result, metrics
    )
    ended["routing"] = {"agent": agent, "decision": decision, "attempts": job.attempts}
    span.error = ended["error"] and ended["error"]["code"]
    record.state = "cancelled" if span.error == "TASK_CANCELLED" else ended["status"]
    planned = choice and len(choice.workflow.steps if choice.workflow else choice.parts)
    record.retries += max(0, len(job.attempts) - (planned or 1))
    record.answer, record.envelope = to_json(ended), None
    record.webhook = "pending" if record.callback_url else None
    if record.mode == "async":  # its request's own line was written long ago
        fields = {
            "trace_id": job.trace_id,
            "task_id": record.id,
            "agent": agent,
            "state": record.state,
        }
        log_access("task", fields)
