"""This process's tasks: each is accepted once, can be found and cancelled, and outlives a crash."""

import asyncio
import json
import time
from collections.abc import Callable

from agent_reach.gateway.broker.broker import MAX_RECONNECT_S
from agent_reach.gateway.cluster.base import Cluster
from agent_reach.gateway.config.loader import Snapshot
from agent_reach.gateway.core.job import Job
from agent_reach.gateway.core.records import TaskRecord
from agent_reach.gateway.dispatch.dispatcher import Dispatcher
from agent_reach.gateway.runtime.admission import SessionLocks, TaskCapacity
from agent_reach.gateway.runtime.task_runs import ActiveTask, TaskRunner
from agent_reach.gateway.runtime.webhooks import Webhooks
from agent_reach.gateway.storage.base import StateStore
from agent_reach.gateway.storage.objects import ObjectStore
from agent_reach.gateway.storage.tables import TASKS
from agent_reach.gateway.telemetry.events import alert
from agent_reach.gateway.telemetry.tracing import Tracer
from agent_reach.protocol.envelope import Envelope
from agent_reach.protocol.errors import ReachError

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
        self._store, self._cluster, self._webhooks, self._objects = (
            store,
            cluster,
            webhooks,
            objects,
        )
        self._locks, self._capacity = SessionLocks(cluster), TaskCapacity()
        self._runner = TaskRunner(dispatcher, tracer, store, self._locks, webhooks)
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
        self._objects.assign(job.user_id, job.fields)
        if (active := self._active.get(record.id)) is None:
            if not self._capacity.has_room_for(job):
                alert(self._store, "overloaded")
                raise ReachError("BROKER_OVERLOADED", "Too many tasks are running. Try again.")
            self._locks.check(job)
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
            if self._runner.stopping or (found := await self.find(record.id)) is None:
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
        for row in [] if self._runner.stopping else await self._store.adopt(TASKS):
            record = TaskRecord(**row)
            if record.ended_at:
                self._webhooks.send(record)
                continue
            while repeat := self._active.get(record.id):  # a duplicate is only looking it up
                await repeat.done.wait()
            fields = json.loads(record.envelope or b"")
            job = Job(
                fields, Envelope.parse(fields), snapshot, owner=record.owner, accepted=record.at
            )
            record.user_id = job.user_id  # format 3 did not store it
            job.reconnect_deadline = time.time() + MAX_RECONNECT_S
            job.envelope.route.mode = "async" if record.mode == "async" else job.envelope.route.mode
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
        self._runner.stopping = True
        left = [active.work for active in self._active.values() if active.work and active.can_wait]
        for work in left:
            work.cancel()
        return left

    async def stop(self) -> None:
        """Stored tasks that outlast the grace period are left to another replica or start."""
        if running := [active.work for active in self._active.values() if active.work]:
            await asyncio.wait(running, timeout=_GRACE_S)
            self._runner.stopping = True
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
            self._capacity.release(job)
            active.answerable.set()
            active.done.set()
            active.work = None
            active.wanted.cancel()  # its callback would keep the task in memory

        self._active[task_id] = active
        self._capacity.take(job)
        active.work = asyncio.create_task(self._runner.run(active))
        active.work.add_done_callback(release)
        if job.caller:
            job.caller.children.add(active.wanted)
        return active
