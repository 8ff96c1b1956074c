"""The life of a task: accepted once, run, recorded, and taken up again after a crash."""

import asyncio
import json
import logging
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic_core import to_json

from agent_reach.envelope import Envelope, answer
from agent_reach.errors import ReachError
from agent_reach.gateway.choosing import Choice
from agent_reach.gateway.dispatcher import Dispatcher
from agent_reach.gateway.job import Current, Job, Reply
from agent_reach.gateway.records import TaskRecord
from agent_reach.gateway.spans import Span, Tracer
from agent_reach.gateway.state import State
from agent_reach.gateway.webhooks import Webhooks
from router_model.sqlite_file import StoreUnavailable
from serving.json_log import log_access

logger = logging.getLogger(__name__)

_MAX_OF_A_TRACE = 200  # at once. It ends a loop of agents that call the gateway with no token.
_MAX_RESTARTS = 5  # a task that brings the gateway down must not do so for ever
_MAX_UNWRITTEN = 10_000
_GRACE_S = 5


@dataclass
class _Active:
    record: TaskRecord
    # The caller can be answered: an async task is on disk, or a sync one has ended.
    answerable: asyncio.Event = field(default_factory=asyncio.Event)
    work: asyncio.Task[None] | None = None
    refusal: StoreUnavailable | None = None
    on_disk: bool = False


class Tasks:
    def __init__(
        self, dispatcher: Dispatcher, tracer: Tracer, state: State, webhooks: Webhooks
    ) -> None:
        self._dispatcher, self._tracer, self._state, self._webhooks = (
            dispatcher,
            tracer,
            state,
            webhooks,
        )
        self._active: dict[str, _Active] = {}
        self._unwritten: dict[str, TaskRecord] = {}
        self._of_trace: Counter[str] = Counter()
        self._stopping = False

    def find(self, task_id: str) -> TaskRecord | None:
        if task_id in self._active:
            return self._active[task_id].record
        if task_id in self._unwritten:
            return self._unwritten[task_id]
        rows = self._state.read("SELECT * FROM tasks WHERE id = ?", task_id)
        return TaskRecord(*rows[0]) if rows else None

    async def submit(self, job: Job) -> TaskRecord:
        """A repeated task gets the first one's record, and is not run again."""
        record = TaskRecord.of(job)
        if (first := self.find(record.id)) is None:
            full = len(self._active) >= job.current.setup.config.max_tasks
            if full or self._of_trace[job.trace_id] >= _MAX_OF_A_TRACE:
                raise ReachError("BROKER_OVERLOADED", "Too many tasks are running. Try again.")
            self._start(job, _Active(record))
        elif first.fingerprint != record.fingerprint:
            raise ReachError("DUPLICATE_TASK", "Another task has this id. Give each task its own.")
        if active := self._active.get(record.id):
            await active.answerable.wait()
            if active.refusal:
                raise active.refusal
        return first or record

    async def cancel(self, task_id: str) -> None:
        if (active := self._active.get(task_id)) and active.work:
            if not active.record.ended_at:
                active.work.cancel()
            await asyncio.wait([active.work])

    def recover(self, current: Current) -> None:
        for row in self._state.read(
            "SELECT * FROM tasks WHERE ended_at IS NULL OR webhook = 'pending'"
        ):
            record = TaskRecord(*row)
            if record.ended_at:
                self._webhooks.send(record)
                continue
            fields = json.loads(record.envelope or b"")
            job = Job(fields, Envelope.parse(fields), current, accepted=record.at)
            job.envelope.route.mode = "async" if record.mode == "async" else "sync"
            record.retries += 1
            self._start(job, _Active(record, on_disk=True))

    async def flush(self) -> None:
        written = list(self._unwritten)
        if await self._state.flush():
            for task_id in written:
                del self._unwritten[task_id]

    async def stop(self) -> None:
        """What is on disk and does not end soon is left for the next start."""
        if running := [active.work for active in self._active.values() if active.work]:
            await asyncio.wait(running, timeout=_GRACE_S)
            self._stopping = True
            for work in running:
                work.cancel()
            await asyncio.wait(running)

    def _start(self, job: Job, active: _Active) -> None:
        def release(work: asyncio.Task[None]) -> None:
            del self._active[active.record.id]
            self._of_trace[job.trace_id] -= 1
            if not self._of_trace[job.trace_id]:
                del self._of_trace[job.trace_id]
            active.answerable.set()

        self._active[active.record.id] = active
        self._of_trace[job.trace_id] += 1
        active.work = asyncio.create_task(self._run(job, active))
        active.work.add_done_callback(release)
        if job.caller:
            job.caller.children.add(active.work)

    async def _run(self, job: Job, active: _Active) -> None:
        record, choice = active.record, None
        parent_id = job.caller.span_id if job.caller else None
        result: Reply | ReachError
        with self._tracer.span("task", job.trace_id, parent_id, task_id=record.id) as span:
            try:
                _check_restart(job, active)
                choice = await self._dispatcher.plan(job, span)
                await self._begin(job, active)
                result = await self._dispatcher.carry_out(job, choice, span)
            except ReachError as error:
                result = error
            except asyncio.CancelledError:
                if self._stopping and active.on_disk:
                    raise
                result = ReachError("TASK_CANCELLED", "The task was cancelled.")
            except Exception as error:
                if isinstance(error, StoreUnavailable) and record.state == "pending":
                    active.refusal = error  # never accepted, so its id stays free
                    return
                logger.exception("A task failed inside the gateway")
                result = ReachError("AGENT_FAILED", "The gateway failed.")
            _conclude(record, job, choice, result, span)
        await self._file_away(active)

    async def _begin(self, job: Job, active: _Active) -> None:
        """A task that nobody waits for, or that must not run twice, is on disk before it starts."""
        record, route = active.record, job.envelope.route
        record.mode, record.started_at = route.mode or "sync", time.time()
        if record.mode == "async" or not route.idempotent:
            record.envelope, active.on_disk = to_json(job.fields), True
            await self._state.put("tasks", replace(record, state="running").row())
        record.state = "running"
        if record.mode == "async":
            active.answerable.set()

    async def _file_away(self, active: _Active) -> None:
        record = active.record
        written = False
        if active.on_disk or record.webhook:
            with suppress(StoreUnavailable):
                await self._state.put("tasks", record.row())
                written = True
        if not written and len(self._unwritten) < _MAX_UNWRITTEN:
            self._unwritten[record.id] = record
            self._state.put_later("tasks", record.row())
        if record.webhook:
            self._webhooks.send(record)


def _check_restart(job: Job, active: _Active) -> None:
    if active.on_disk and not (
        job.envelope.route.idempotent and active.record.retries <= _MAX_RESTARTS
    ):
        raise ReachError(
            "AGENT_FAILED",
            "The gateway stopped while an agent had this task, which may or may not be done.",
        )


def _conclude(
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
    record.retries += max(0, len(job.attempts) - max(1, len(choice.parts) if choice else 1))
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
