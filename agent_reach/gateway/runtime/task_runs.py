"""One run of a task: it is claimed, dispatched, and stored with its end."""

import asyncio
import logging
import time
from dataclasses import dataclass, field

from pydantic_core import to_json

from agent_reach.gateway.core.job import Job, Reply
from agent_reach.gateway.core.records import TaskRecord
from agent_reach.gateway.dispatch.dispatcher import Dispatcher
from agent_reach.gateway.dispatch.routing import Plan
from agent_reach.gateway.runtime.admission import SessionLocks
from agent_reach.gateway.runtime.webhooks import Webhooks
from agent_reach.gateway.storage.base import ClaimLost, StateStore
from agent_reach.gateway.storage.tables import TASKS
from agent_reach.gateway.telemetry.tracing import Tracer
from agent_reach.protocol.envelope import as_header
from agent_reach.protocol.errors import ReachError
from server_platform.logs import log_access
from server_platform.sqlite_file import StoreUnavailable

logger = logging.getLogger(__name__)

_MAX_RESTARTS = 5  # a task that brings the gateway down must not do so for ever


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
        return is_under_way and self.job.envelope.route.idempotent

    async def reportable(self) -> TaskRecord:
        """An end is told only once it is stored, since a crash could still undo it."""
        if self.record.ended_at:
            await self.done.wait()
        return self.record

    def interrupt(self, _: object = None) -> None:
        """A task that has ended is left to store its end."""
        if self.work and not self.record.ended_at:
            self.work.cancel()

    def watch_for_cancellation(self) -> None:
        if self.wanted.cancelled():
            raise asyncio.CancelledError
        self.wanted.add_done_callback(self.interrupt)


class TaskRunner:
    def __init__(
        self,
        dispatcher: Dispatcher,
        tracer: Tracer,
        store: StateStore,
        locks: SessionLocks,
        webhooks: Webhooks,
    ) -> None:
        self._dispatcher, self._tracer, self._store = dispatcher, tracer, store
        self._locks, self._webhooks = locks, webhooks
        self.stopping = False  # Then a stored task that is interrupted is left to another process.

    async def run(self, active: ActiveTask) -> None:
        job, record, plan = active.job, active.record, None
        if not (active.restarted or await self._claim(active)):
            return
        parent_id = job.caller.span_id if job.caller else None
        result: Reply | ReachError
        with self._tracer.span("task", job, parent_id, task_id=record.id) as span:
            try:
                active.watch_for_cancellation()
                _check_restart(active)
                async with self._locks.held_by(job):
                    plan = await self._dispatcher.plan(job, span)
                    await self._begin(active)
                    result = await self._dispatcher.execute(job, plan, span)
            except ReachError as error:
                result = error
            except asyncio.CancelledError:
                if self.stopping and active.stored and not active.wanted.cancelled():
                    raise
                result = ReachError("TASK_CANCELLED", "The task was cancelled.")
            except ClaimLost:
                _disown(active.record)
                return
            except StoreUnavailable as error:
                if not active.stored and record.state == "pending":
                    active.store_error = error  # it was never accepted, so its id stays free
                    return
                result = ReachError("STORE_UNAVAILABLE", str(error))
            except Exception:
                logger.exception("A task failed inside the gateway")
                result = ReachError("AGENT_FAILED", "The gateway failed.")
            if isinstance(result, ReachError):
                span.fail(result)
            _finish(record, job, plan or Plan(None), result)
        await self._persist(active)

    async def _claim(self, active: ActiveTask) -> bool:
        """Returns whether the id is new. If not, `active` gets the first record or an error."""
        record = active.record
        if self._store.shared:  # the claim stores the task, so that a peer can recover it
            record.envelope, active.stored = _stored_envelope(active.job), True
        try:
            first = await self._store.claim(TASKS, record.row())
        except StoreUnavailable as error:
            active.store_error = error
            return False
        if first:
            active.record = TaskRecord(**first)
        return first is None

    async def _begin(self, active: ActiveTask) -> None:
        job, record, route = active.job, active.record, active.job.envelope.route
        record.mode, record.started_at = route.mode or "sync", time.time()
        if _is_durable(job):
            record.envelope = _stored_envelope(job)
            row = record.row() | {"state": "running"}
            await self._store.put(TASKS, row, synced=job.source is None)
            active.stored = True
        record.state = "running"
        if record.mode == "async":
            active.answerable.set()

    async def _persist(self, active: ActiveTask) -> None:
        record = active.record
        try:
            if active.stored or record.webhook or _is_durable(active.job):
                synced = active.job.source is None
                await self._store.put_eventually(TASKS, record.row(), synced=synced)
            else:
                self._store.put_later(TASKS, record.row())
        except ClaimLost:
            _disown(active.record)
            return
        if record.webhook:
            self._webhooks.send(record)


def _disown(record: TaskRecord) -> None:
    """This replica was taken for dead, so its callers wait for the end that the other one gives."""
    logger.warning("Another replica has taken over the task %s", as_header(record.id))
    record.state, record.ended_at, record.answer = "running", None, None


def _is_durable(job: Job) -> bool:
    """A task that nobody waits for, or that must not run twice, is stored at its start and end."""
    return job.envelope.route.mode == "async" or not job.envelope.route.idempotent


def _finish(record: TaskRecord, job: Job, plan: Plan, result: Reply | ReachError) -> None:
    agent = (isinstance(result, Reply) and result.agent) or None
    decision = plan.decision.to_dict() if plan.decision else None
    routing = {"agent": agent, "decision": decision, "attempts": job.attempts}
    record.finish(job.trace_id, result, routing | {"skipped": job.skipped})
    planned = len(plan.workflow.steps if plan.workflow else plan.parts) or 1
    record.retries += max(0, len(job.attempts) - planned)
    if record.mode == "async":  # the request's own log line was written when it was accepted
        fields = {"trace_id": job.trace_id, "task_id": record.id}
        log_access("task", fields | {"agent": agent, "state": record.state})


def _stored_envelope(job: Job) -> bytes:
    """An agent's own call must not be rerun with more rights, nor a chat with no client."""
    if job.caller or job.is_chat:
        task = {"id": job.envelope.task.id, "input": None, "context": {"user_id": job.user_id}}
        return to_json(job.fields | {"task": task, "route": {"idempotent": False}})
    return to_json(job.fields)


def _check_restart(active: ActiveTask) -> None:
    may_repeat = active.job.envelope.route.idempotent and active.record.retries <= _MAX_RESTARTS
    if active.restarted and not may_repeat:
        message = "The gateway stopped while an agent had this task, which may or may not be done."
        raise ReachError("AGENT_FAILED", message)
