"""The life cycle of a task, which is accepted once, run, recorded, and recovered after a crash."""

import asyncio
import json
import logging
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from pydantic_core import to_json

from agent_reach.gateway.broker.connection_pool import MAX_RECONNECT_S
from agent_reach.gateway.cluster.base import Cluster
from agent_reach.gateway.config.loader import Snapshot
from agent_reach.gateway.core.job import Job, Reply
from agent_reach.gateway.core.records import TaskRecord
from agent_reach.gateway.dispatch.dispatcher import Dispatcher
from agent_reach.gateway.dispatch.routing import Plan
from agent_reach.gateway.runtime.session_locks import SessionLocks
from agent_reach.gateway.runtime.webhooks import Webhooks
from agent_reach.gateway.storage.base import ClaimLost, StateStore
from agent_reach.gateway.storage.tables import TASKS
from agent_reach.gateway.telemetry.alerts import alert
from agent_reach.gateway.telemetry.tracing import Tracer
from agent_reach.protocol.envelope import Envelope, as_header
from agent_reach.protocol.errors import ReachError
from serving.platform.logs import log_access
from serving.platform.sqlite_file import StoreUnavailable

logger = logging.getLogger(__name__)

_MAX_PER_TRACE = 200  # this limit ends a loop of agents that call the gateway with no token
_MAX_HELD_BYTES = 512 << 20  # the total size of the running tasks' requests
_HEAVY_BYTES = 1 << 20  # larger tasks share a lower limit too
_MAX_RESTARTS = 5  # a task that brings the gateway down must not do so for ever
_GRACE_S = 5
_DRAIN_POLL_S = 0.05


@dataclass
class _ActiveTask:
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


class TaskService:
    def __init__(
        self,
        dispatcher: Dispatcher,
        tracer: Tracer,
        store: StateStore,
        cluster: Cluster,
        webhooks: Webhooks,
    ) -> None:
        self._dispatcher, self._tracer, self._store = dispatcher, tracer, store
        self._cluster, self._webhooks = cluster, webhooks
        self._locks = SessionLocks(cluster)
        self._active: dict[str, _ActiveTask] = {}
        self._per_trace: Counter[str] = Counter()
        self._held_bytes: Counter[bool] = Counter()  # by whether the task is heavy
        self._stopping = False
        cluster.handlers["cancel"] = lambda request: self._cancel_local(request.payload)

    def running(self) -> list[tuple[TaskRecord, Job]]:
        return [(active.record, active.job) for active in self._active.values()]

    async def find(self, task_id: str) -> TaskRecord | None:
        if active := self._active.get(task_id):
            return await active.reportable()
        row = await self._store.get(TASKS, task_id)
        return TaskRecord(**row) if row else None

    async def submit(self, job: Job) -> TaskRecord:
        """A repeated task gets the first one's record, and is not run again."""
        record = TaskRecord.of(job)
        if (active := self._active.get(record.id)) is None:
            self._check_capacity(job)
            self._locks.check(job)
            active = self._start(_ActiveTask(job, record))
        elif active.record.fingerprint == record.fingerprint:
            active.job.listeners |= job.listeners
        if active.record.fingerprint == record.fingerprint:
            await active.answerable.wait()
        if active.store_error:
            raise active.store_error
        if active.record.fingerprint != record.fingerprint:
            raise ReachError("DUPLICATE_TASK", "Another task has this id. Give each task its own.")
        return await active.reportable()

    async def wait(self, record: TaskRecord) -> TaskRecord:
        """Waits until the task ends, on whichever replica runs it."""
        delay = 0.01
        if active := self._active.get(record.id):
            await active.done.wait()
        while not record.ended_at:
            await asyncio.sleep(delay := min(2 * delay, 0.5))
            if self._stopping or (found := await self.find(record.id)) is None:
                raise ReachError("STORE_UNAVAILABLE", "Its end is not known. Ask again.")
            record = found
        return record

    async def cancel(self, task_id: str) -> bool:
        """Returns whether this call is the one that cancelled the task."""
        if task_id in self._active:
            return await self._cancel_local(task_id)
        return any(await self._cluster.broadcast("cancel", task_id))

    async def recover(self, snapshot: Snapshot) -> None:
        for row in [] if self._stopping else await self._store.adopt(TASKS):
            record = TaskRecord(**row)
            if record.ended_at:
                self._webhooks.send(record)
                continue
            while repeat := self._active.get(record.id):  # a duplicate is only looking it up
                await repeat.done.wait()
            fields = json.loads(record.envelope or b"")
            job = Job(fields, Envelope.parse(fields), snapshot, accepted=record.at)
            job.reconnect_deadline = time.time() + MAX_RECONNECT_S
            job.envelope.route.mode = "async" if record.mode == "async" else job.envelope.route.mode
            record.retries += 1
            self._start(_ActiveTask(job, record, restarted=True, stored=True))

    async def drain(self, stalled_traces: Callable[[], set[str]]) -> list[asyncio.Task[None]]:
        """Gives async tasks a grace period, then leaves the rest to another replica or start.

        Left to run, they would fail when their agents lose the gateway. Returns their work,
        which has been cancelled.
        """
        deadline = time.monotonic() + _GRACE_S
        awaited = [active for active in self._active.values() if active.record.mode == "async"]
        while time.monotonic() < deadline:
            stalled = stalled_traces()
            if all(not active.work or active.job.trace_id in stalled for active in awaited):
                break
            await asyncio.sleep(_DRAIN_POLL_S)
        self._stopping = True
        left = [active.work for active in self._active.values() if active.work and active.can_wait]
        for work in left:
            work.cancel()
        return left

    async def stop(self) -> None:
        """Stored tasks that outlast the grace period are left to another replica or start."""
        if running := [active.work for active in self._active.values() if active.work]:
            await asyncio.wait(running, timeout=_GRACE_S)
            self._stopping = True
            for active in self._active.values():
                active.interrupt()
            await asyncio.wait(running)

    async def _cancel_local(self, task_id: str) -> bool:
        if (active := self._active.get(task_id)) is None:
            return False
        is_first = not active.record.ended_at and active.wanted.cancel()
        await active.done.wait()
        return is_first and active.record.state == "cancelled"

    def _check_capacity(self, job: Job) -> None:
        if (
            len(self._active) >= job.config.max_tasks
            or self._per_trace[job.trace_id] >= _MAX_PER_TRACE
            or self._held_bytes.total() > _MAX_HELD_BYTES
            or (_is_heavy(job) and self._held_bytes[True] > 2 * job.config.max_buffered_bytes)
        ):
            alert(self._store, "overloaded")
            raise ReachError("BROKER_OVERLOADED", "Too many tasks are running. Try again.")

    def _start(self, active: _ActiveTask) -> _ActiveTask:
        job, task_id = active.job, active.record.id

        def release(work: asyncio.Task[None]) -> None:
            del self._active[task_id]
            self._held_bytes[_is_heavy(job)] -= job.size
            self._per_trace[job.trace_id] -= 1
            if not self._per_trace[job.trace_id]:
                del self._per_trace[job.trace_id]
            active.answerable.set()
            active.done.set()
            active.work = None
            active.wanted.cancel()  # its callback would keep the task in memory

        self._active[task_id] = active
        self._held_bytes[_is_heavy(job)] += job.size
        self._per_trace[job.trace_id] += 1
        active.work = asyncio.create_task(self._run(active))
        active.work.add_done_callback(release)
        if job.caller:
            job.caller.children.add(active.wanted)
        return active

    async def _run(self, active: _ActiveTask) -> None:
        job, record, plan = active.job, active.record, None
        if not (active.restarted or await self._claim(active)):
            return
        parent_id = job.caller.span_id if job.caller else None
        result: Reply | ReachError
        with self._tracer.span("task", job.trace_id, parent_id, task_id=record.id) as span:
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
                if self._stopping and active.stored and not active.wanted.cancelled():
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

    async def _claim(self, active: _ActiveTask) -> bool:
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

    async def _begin(self, active: _ActiveTask) -> None:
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

    async def _persist(self, active: _ActiveTask) -> None:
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


def _is_heavy(job: Job) -> bool:
    return job.size > _HEAVY_BYTES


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
        task = {"id": job.envelope.task.id, "input": None}
        return to_json(job.fields | {"task": task, "route": {"idempotent": False}})
    return to_json(job.fields)


def _check_restart(active: _ActiveTask) -> None:
    may_repeat = active.job.envelope.route.idempotent and active.record.retries <= _MAX_RESTARTS
    if active.restarted and not may_repeat:
        message = "The gateway stopped while an agent had this task, which may or may not be done."
        raise ReachError("AGENT_FAILED", message)
