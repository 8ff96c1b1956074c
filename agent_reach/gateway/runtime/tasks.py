"""This process's tasks: each is accepted once, can be found and cancelled, and outlives a crash."""

import asyncio
import json
import logging
import time
from collections.abc import Callable

from agent_reach.gateway.broker.broker import MAX_RECONNECT_S
from agent_reach.gateway.cluster.base import Cluster
from agent_reach.gateway.config.loader import Snapshot
from agent_reach.gateway.core.job import Job, Reply, TaskRecord
from agent_reach.gateway.dispatch.dispatcher import Dispatcher
from agent_reach.gateway.dispatch.routing import Plan
from agent_reach.gateway.runtime.active_tasks import ActiveTask, Admission
from agent_reach.gateway.runtime.webhooks import Webhooks
from agent_reach.gateway.storage.base import ClaimLost, StateStore
from agent_reach.gateway.storage.objects import ObjectStore
from agent_reach.gateway.storage.tables import TASKS
from agent_reach.gateway.telemetry.tracing import Tracer
from agent_reach.protocol.envelope import as_header
from agent_reach.protocol.errors import ReachError
from server_platform.sqlite_file import StoreUnavailable

logger = logging.getLogger(__name__)

_GRACE_S = 5
_DRAIN_POLL_S = 0.05


class TaskService:
    def __init__(
        self,
        dispatcher: Dispatcher,
        tracer: Tracer,
        store: StateStore,
        cluster: Cluster,
        webhooks: Webhooks,
        objects: ObjectStore,
    ) -> None:
        self._dispatcher, self._tracer, self._store = dispatcher, tracer, store
        self._cluster, self._webhooks, self._objects = cluster, webhooks, objects
        self._admission = Admission(cluster)
        self._stopping = False  # then a stored task that is interrupted is left to another process
        self._active: dict[str, ActiveTask] = {}
        cluster.handlers |= {"cancel": self._cancel_local, "stop user": self._stop_user}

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
        await self._objects.check_references(job.fields, job)
        await self._objects.assign(job.fields, job.owner, job.user_id)
        if (active := self._active.get(record.id)) is None:
            if not self._admission.has_room_for(job):
                self._store.alert("overloaded")
                raise ReachError("BROKER_OVERLOADED", "Too many tasks are running. Try again.")
            self._admission.check_lock(job)
            active = self._start(ActiveTask(job, record))
        elif active.record.is_repeated_by(record):
            active.job.listeners |= job.listeners
        if active.record.is_repeated_by(record):
            await active.answerable.wait()
        if active.store_error:
            raise active.store_error
        if not active.record.is_repeated_by(record):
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
        return any(await self._cluster.call_peers("cancel", task_id))

    async def _stop_user(self, user_id: str) -> None:
        """Ends this replica's work for a user who is being deleted."""
        theirs = [name for name, active in self._active.items() if active.job.user_id == user_id]
        await asyncio.gather(*map(self._cancel_local, theirs))
        await self._store.refuse_rows_of(user_id)

    async def recover(self, snapshot: Snapshot) -> None:
        for row in [] if self._stopping else await self._store.adopt(TASKS):
            record = TaskRecord(**row)
            if record.ended_at:
                self._webhooks.send(record)
                continue
            while repeat := self._active.get(record.id):  # a duplicate is only looking it up
                await repeat.done.wait()
            fields = json.loads(record.envelope or b"")
            job = Job(fields, snapshot, owner=record.owner, accepted=record.at)
            record.user_id = job.user_id  # format 3 did not store it
            job.reconnect_deadline = time.time() + MAX_RECONNECT_S
            job.route.mode = "async" if record.mode == "async" else job.route.mode
            record.retries += 1
            self._start(ActiveTask(job, record, restarted=True, stored=True))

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

    def _start(self, active: ActiveTask) -> ActiveTask:
        job, task_id = active.job, active.record.id

        def release(work: asyncio.Task[None]) -> None:
            del self._active[task_id]
            self._admission.count(job, -1)
            active.answerable.set()
            active.done.set()
            active.work = None
            active.wanted.cancel()  # its callback would keep the task in memory

        self._active[task_id] = active
        self._admission.count(job, 1)
        active.work = asyncio.create_task(self._run(active))
        active.work.add_done_callback(release)
        if job.caller:
            job.caller.children.add(active.wanted)
        return active

    async def _run(self, active: ActiveTask) -> None:
        record = active.record
        try:
            if active.restarted or await self._claim(active):
                await self._dispatch(active)
        except ClaimLost:
            # This replica was taken for dead, so its callers wait for the end that the other gives.
            logger.warning("Another replica has taken over the task %s", as_header(record.id))
            record.state, record.ended_at, record.answer = "running", None, None

    async def _dispatch(self, active: ActiveTask) -> None:
        job, record, plan = active.job, active.record, Plan(None)
        parent_id = job.caller.span_id if job.caller else None
        result: Reply | ReachError
        with self._tracer.span("task", job, parent_id, task_id=record.id) as span:
            try:
                active.check_may_run()
                async with self._admission.session_lock(job):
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
                raise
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
            active.finish(plan, result)
        if active.stored or record.webhook or active.is_durable:
            await self._store.put_eventually(TASKS, record.row(), synced=job.source is None)
        else:
            self._store.put_later(TASKS, record.row())
        if record.webhook:
            self._webhooks.send(record)

    async def _claim(self, active: ActiveTask) -> bool:
        """Returns whether the id is new. If not, `active` gets the first record or an error."""
        if self._store.shared:  # the claim stores the task, so that a peer can recover it
            active.keep_envelope()
            active.stored = True
        try:
            first = await self._store.claim(TASKS, active.record.row())
        except StoreUnavailable as error:
            active.store_error = error
            return False
        if first:
            active.record = TaskRecord(**first)
        return first is None

    async def _begin(self, active: ActiveTask) -> None:
        job, record = active.job, active.record
        record.mode, record.started_at = job.route.mode or "sync", time.time()
        if active.is_durable:
            active.keep_envelope()
            row = record.row() | {"state": "running"}
            await self._store.put(TASKS, row, synced=job.source is None)
            active.stored = True
        record.state = "running"
        if record.mode == "async":
            active.answerable.set()
