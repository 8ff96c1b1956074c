"""A task that runs in this process, with its record and what it takes to cancel or recover it."""

import asyncio
from dataclasses import dataclass, field

from pydantic_core import to_json

from agent_reach.gateway.core.job import Job, Reply
from agent_reach.gateway.core.records import TaskRecord
from agent_reach.gateway.dispatch.routing import Plan
from agent_reach.protocol.errors import ReachError
from server_platform.logs import log_access
from server_platform.sqlite_file import StoreUnavailable

_MAX_RESTARTS = 5  # a task that brings the gateway down must not do so for ever
_INTERRUPTED = "The gateway stopped while an agent had this task, which may or may not be done."


@dataclass
class ActiveTask:
    job: Job
    record: TaskRecord
    restarted: bool = False
    stored: bool = False
    # This is set when the caller can get a response: an async task is stored, or a sync one ended.
    answerable: asyncio.Event = field(default_factory=asyncio.Event)
    done: asyncio.Event = field(default_factory=asyncio.Event)
    work: asyncio.Task[None] | None = None
    store_error: StoreUnavailable | None = None
    # To cancel the task is to cancel this. `work` follows only once the claim has its answer.
    wanted: asyncio.Future[None] = field(default_factory=asyncio.Future)

    @property
    def can_wait(self) -> bool:
        """Returns whether it may be left for another process to deliver again."""
        is_under_way = self.record.mode == "async" and self.record.state == "running"
        return is_under_way and self.job.route.idempotent

    @property
    def is_durable(self) -> bool:
        """A task that nobody waits for, or that must not run twice, is stored at start and end."""
        return self.job.route.mode == "async" or not self.job.route.idempotent

    def keep_envelope(self) -> None:
        """An agent's own call must not be rerun with more rights, nor a chat with no client."""
        job, fields = self.job, self.job.fields
        if job.caller or job.is_chat:
            task = {"id": job.task.id, "input": None, "context": {"user_id": job.user_id}}
            fields = fields | {"task": task, "route": {"idempotent": False}}
        self.record.envelope = to_json(fields)

    async def reportable(self) -> TaskRecord:
        """An end is told only once it is stored, since a crash could still undo it."""
        if self.record.ended_at:
            await self.done.wait()
        return self.record

    def interrupt(self, _: object = None) -> None:
        """A task that has ended is left to store its end."""
        if self.work and not self.record.ended_at:
            self.work.cancel()

    def check_may_run(self) -> None:
        """From here on, a cancellation interrupts the work."""
        if self.wanted.cancelled():
            raise asyncio.CancelledError
        self.wanted.add_done_callback(self.interrupt)
        may_repeat = self.job.route.idempotent and self.record.retries <= _MAX_RESTARTS
        if self.restarted and not may_repeat:
            raise ReachError("AGENT_FAILED", _INTERRUPTED)

    def finish(self, plan: Plan, result: Reply | ReachError) -> None:
        job, record = self.job, self.record
        agent = (isinstance(result, Reply) and result.agent) or None
        decision = plan.decision.to_dict() if plan.decision else None
        routing = {"agent": agent, "decision": decision, "attempts": job.attempts}
        record.finish(job.trace_id, result, routing | {"skipped": job.skipped})
        planned = len(plan.workflow.steps if plan.workflow else plan.parts) or 1
        record.retries += max(0, len(job.attempts) - planned)
        if record.mode == "async":  # the request's own log line was written when it was accepted
            fields = {"trace_id": job.trace_id, "task_id": record.id}
            log_access("task", fields | {"agent": agent, "state": record.state})
