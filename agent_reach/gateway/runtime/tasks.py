"""The life of a task: accepted once, run, recorded, and taken up again after a crash."""

import asyncio
import json
import logging
import time
from collections import Counter
from contextlib import nullcontext
from dataclasses import dataclass, field

from pydantic_core import to_json

from agent_reach.gateway.auth.suspensions import Oversight
from agent_reach.gateway.cluster.base import Cluster
from agent_reach.gateway.core.job import Current, Job, Reply
from agent_reach.gateway.core.records import TaskRecord
from agent_reach.gateway.dispatch.dispatcher import Dispatcher
from agent_reach.gateway.runtime.completion import conclude
from agent_reach.gateway.runtime.session_locks import SessionLocks
from agent_reach.gateway.runtime.webhooks import Webhooks
from agent_reach.gateway.storage.base import State
from agent_reach.gateway.storage.tables import TASKS
from agent_reach.gateway.telemetry.tracing import Tracer
from agent_reach.protocol.envelope import Envelope
from agent_reach.protocol.errors import ReachError
from serving.platform.sqlite_file import StoreUnavailable

logger = logging.getLogger(__name__)

_MAX_OF_A_TRACE = 200  # at once. It ends a loop of agents that call the gateway with no token.
_MAX_HELD_BYTES = 512 << 20  # of the running tasks' requests
_MAX_RESTARTS = 5  # a task that brings the gateway down must not do so for ever
_RECONNECT_S = 35  # the longest pause of an SDK, and a little
_GRACE_S = 5


@dataclass
class _Active:
    job: Job
    record: TaskRecord
    restarted: bool = False
    stored: bool = False
    # The caller can be answered: an async task is stored, or a sync one has ended.
    answerable: asyncio.Event = field(default_factory=asyncio.Event)
    done: asyncio.Event = field(default_factory=asyncio.Event)
    work: asyncio.Task[None] | None = None
    refusal: StoreUnavailable | None = None


class Tasks:
    def __init__(
        self,
        dispatcher: Dispatcher,
        tracer: Tracer,
        state: State,
        cluster: Cluster,
        webhooks: Webhooks,
        oversight: Oversight,
    ) -> None:
        self._dispatcher, self._tracer, self._state = dispatcher, tracer, state
        self._cluster, self._webhooks, self._oversight = cluster, webhooks, oversight
        self._locks = SessionLocks(cluster)
        self._active: dict[str, _Active] = {}
        self._of_trace: Counter[str] = Counter()
        self._held_bytes = 0
        self._stopping = False
        cluster.handlers["cancel"] = lambda question: self._cancel_own(question.payload)

    def running(self) -> list[TaskRecord]:
        return [active.record for active in self._active.values()]

    async def find(self, task_id: str) -> TaskRecord | None:
        if active := self._active.get(task_id):
            return active.record
        row = await self._state.get(TASKS, task_id)
        return TaskRecord(**row) if row else None

    async def submit(self, job: Job) -> TaskRecord:
        """A repeated task gets the first one's record, and is not run again."""
        record = TaskRecord.of(job)
        if (active := self._active.get(record.id)) is None:
            self._check_room(job)
            self._locks.check(job)
            active = self._start(_Active(job, record))
        elif active.record.fingerprint == record.fingerprint:
            active.job.listeners |= job.listeners
        if active.record.fingerprint == record.fingerprint:
            await active.answerable.wait()
        if active.refusal:
            raise active.refusal
        if active.record.fingerprint != record.fingerprint:
            raise ReachError("DUPLICATE_TASK", "Another task has this id. Give each task its own.")
        return active.record

    async def ended(self, record: TaskRecord) -> TaskRecord:
        """Wait for its end, on whichever replica that comes."""
        pause = 0.01
        if active := self._active.get(record.id):
            await active.done.wait()
        while not record.ended_at:
            await asyncio.sleep(pause := min(2 * pause, 0.5))
            if self._stopping or (found := await self.find(record.id)) is None:
                raise ReachError("STORE_UNAVAILABLE", "Its end is not known. Ask again.")
            record = found
        return record

    async def cancel(self, task_id: str) -> None:
        if not await self._cancel_own(task_id):
            await self._cluster.ask_others("cancel", task_id)

    async def recover(self, current: Current) -> None:
        for row in await self._state.adopt(TASKS):
            record = TaskRecord(**row)
            if record.ended_at:
                self._webhooks.send(record)
                continue
            while repeat := self._active.get(record.id):  # it is only looking the task up
                await repeat.done.wait()
            fields = json.loads(record.envelope or b"")
            job = Job(fields, Envelope.parse(fields), current, accepted=record.at)
            job.patient_until = time.time() + _RECONNECT_S
            job.envelope.route.mode = "async" if record.mode == "async" else job.envelope.route.mode
            record.retries += 1
            self._start(_Active(job, record, restarted=True, stored=True))

    async def stop(self) -> None:
        """What is stored and does not end soon is left for another replica or the next start."""
        if running := [active.work for active in self._active.values() if active.work]:
            await asyncio.wait(running, timeout=_GRACE_S)
            self._stopping = True
            for work in running:
                work.cancel()
            await asyncio.wait(running)

    async def _cancel_own(self, task_id: str) -> bool:
        if (active := self._active.get(task_id)) and active.work:
            if not active.record.ended_at:
                active.work.cancel()
            await active.done.wait()
        return bool(active)

    def _check_room(self, job: Job) -> None:
        if (
            len(self._active) >= job.current.setup.config.max_tasks
            or self._of_trace[job.trace_id] >= _MAX_OF_A_TRACE
            or self._held_bytes > _MAX_HELD_BYTES
        ):
            self._oversight.alert("overloaded")
            raise ReachError("BROKER_OVERLOADED", "Too many tasks are running. Try again.")

    def _start(self, active: _Active) -> _Active:
        job, task_id = active.job, active.record.id

        def release(work: asyncio.Task[None]) -> None:
            del self._active[task_id]
            self._held_bytes -= job.size
            self._of_trace[job.trace_id] -= 1
            if not self._of_trace[job.trace_id]:
                del self._of_trace[job.trace_id]
            active.answerable.set()
            active.done.set()
            active.work = None

        self._active[task_id] = active
        self._held_bytes += job.size
        self._of_trace[job.trace_id] += 1
        active.work = asyncio.create_task(self._run(active))
        active.work.add_done_callback(release)
        if job.caller:
            job.caller.children.add(active.work)
        return active

    async def _run(self, active: _Active) -> None:
        job, record, choice = active.job, active.record, None
        if not (active.restarted or await self._is_first(active)):
            return
        parent_id = job.caller.span_id if job.caller else None
        result: Reply | ReachError
        with self._tracer.span("task", job.trace_id, parent_id, task_id=record.id) as span:
            try:
                _check_restart(active)
                async with (
                    self._locks.held_by(job) if job.envelope.route.exclusive else nullcontext()
                ):
                    choice = await self._dispatcher.plan(job, span)
                    await self._begin(active)
                    result = await self._dispatcher.carry_out(job, choice, span)
            except ReachError as error:
                result = error
            except asyncio.CancelledError:
                if self._stopping and active.stored:
                    raise
                result = ReachError("TASK_CANCELLED", "The task was cancelled.")
            except StoreUnavailable as error:
                if not active.stored and record.state == "pending":
                    active.refusal = error  # never accepted, so its id stays free
                    return
                result = ReachError("STORE_UNAVAILABLE", str(error))
            except Exception:
                logger.exception("A task failed inside the gateway")
                result = ReachError("AGENT_FAILED", "The gateway failed.")
            conclude(record, job, choice, result, span)
        await self._file_away(active)

    async def _is_first(self, active: _Active) -> bool:
        """Otherwise it gets the first one's record, or a refusal."""
        record = active.record
        if self._state.shared:  # the claim stores it, and a survivor must be able to take it up
            record.envelope, active.stored = _kept(active.job), True
        try:
            first = await self._state.claim(TASKS, record.row())
        except StoreUnavailable as error:
            active.refusal = error
            return False
        if first:
            active.record = TaskRecord(**first)
        return first is None

    async def _begin(self, active: _Active) -> None:
        """A task that nobody waits for, or that must not run twice, is stored before it starts."""
        job, record, route = active.job, active.record, active.job.envelope.route
        record.mode, record.started_at = route.mode or "sync", time.time()
        if record.mode == "async" or not route.idempotent:
            record.envelope = _kept(job)
            row = record.row() | {"state": "running"}
            await self._state.put(TASKS, row, synced=job.source is None)
            active.stored = True
        record.state = "running"
        if record.mode == "async":
            active.answerable.set()

    async def _file_away(self, active: _Active) -> None:
        record = active.record
        try:
            if active.stored or record.webhook:
                await self._state.put(TASKS, record.row(), synced=active.job.source is None)
            else:
                self._state.put_later(TASKS, record.row())
        except StoreUnavailable:
            self._state.put_later(TASKS, record.row())
        if record.webhook:
            self._webhooks.send(record)


def _kept(job: Job) -> bytes:
    """An agent's own call dies with its token, and must not be run again with more rights."""
    return to_json(job.fields | {"route": {"idempotent": False}} if job.caller else job.fields)


def _check_restart(active: _Active) -> None:
    may_repeat = active.job.envelope.route.idempotent and active.record.retries <= _MAX_RESTARTS
    if active.restarted and not may_repeat:
        raise ReachError(
            "AGENT_FAILED",
            "The gateway stopped while an agent had this task, which may or may not be done.",
        )
