"""The dispatcher's promises, under any order of agents' and callers' moves, and restarts.

The gateway is the real one, on a SQLite file. Only its sockets and its clock are the test's.
"""

import asyncio
import json
import sqlite3
import tempfile
import time
from collections import Counter
from contextlib import AsyncExitStack, closing, suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from agent_reach.gateway.api.websocket import WebSocketSession
from agent_reach.gateway.broker.connection import PeerConnection
from agent_reach.gateway.config.loader import WatchedConfig
from agent_reach.gateway.core.job import Job
from agent_reach.gateway.runtime.gateway import Gateway
from agent_reach.gateway.storage.backends import open_storage
from agent_reach.protocol.errors import ReachError
from agent_reach.protocol.frames import encode_call, read_frame
from server_platform.auth import Caller
from tests.support.reach import write_config

CONFIG = {
    "rules": "rules.yaml",
    "timeout_ms": 10_000,
    "async_timeout_ms": 20_000,
    "heartbeat_ms": 600_000,  # an agent that hangs keeps its connection
    "breaker": {"failures": 3, "open_ms": 5000},
    "max_queued": 3,
}
RULES = "{default_agent: spare, rules: [{agent: work, match: [{field: text, word: job}]}]}"
OFFERS = {"one": ["work"], "two": ["work"], "spare": []}
REFUSALS = ("NOT_MINE", "AGENT_BUSY")  # the agent says that it has not begun
# A mode, and `idempotent`. A sync task that may be repeated is not stored until after its end.
KINDS = [("async", True), ("async", False), ("sync", False)]

NAMES = st.sampled_from(list(OFFERS))
OUTCOMES = st.sampled_from(["succeeds", "accepts", "AGENT_FAILED", *REFUSALS])
HABITS = st.none() | OUTCOMES  # what a process does at once with every task
INDEX = st.integers(0, 7)
# How many turns of the event loop pass before the next move. With None, all work comes to rest.
TURNS = st.sampled_from([None, None, 0, 1, 2, 3, 5])


class Clock:
    """Time stands still on one event loop until it is moved. Other threads see the real time."""

    def __init__(self, patch):
        self.loop, self.passed = None, 0.0
        for name in ("time", "monotonic"):
            patch.setattr(time, name, self._instead_of(getattr(time, name)))

    def _instead_of(self, real):
        start = real()

        def now():
            is_ours = self.loop and asyncio._get_running_loop() is self.loop
            return start + self.passed if is_ours else real()

        return now


@dataclass
class Process:
    """An agent's process. Like an SDK, it starts a task once and keeps its result."""

    name: str
    instance: str
    habit: str | None
    session: WebSocketSession | None = None
    connection: PeerConnection | None = None
    running: dict = field(default_factory=dict)  # the gateway that last sent each task
    results: dict = field(default_factory=dict)
    has_been_away: bool = False


class Dispatch(RuleBasedStateMachine):
    def __init__(self, clock, seen):
        super().__init__()
        self.runner, self.clock, self.seen = asyncio.Runner(), clock, seen
        clock.loop = self.runner.get_loop()
        self.temporary = tempfile.TemporaryDirectory()
        self.folder, self.numbers = Path(self.temporary.name), count()
        (self.folder / "rules.yaml").write_text(RULES)
        self.state = "first.db"
        self.processes, self.work = {}, []
        self.sent, self.accepted, self.ends = {}, set(), {}
        self.starts, self.refusals, self.outputs = Counter(), Counter(), set()
        self.runner.run(self.start())

    async def start(self):
        path = write_config(self.folder, CONFIG | {"state": self.state})
        watched = WatchedConfig(path, "127.0.0.1", no_auth=False)
        self.stack = AsyncExitStack()
        storage = await self.stack.enter_async_context(open_storage(watched.value, to_serve=True))
        self.gateway = Gateway(watched, *storage, "")
        await self.stack.enter_async_context(self.gateway.running())

    async def stop(self):
        async def shut_down():
            await self.gateway.drain()
            for process in self.processes.values():
                self.disconnect(process, "stopped")
            await self.stack.aclose()

        stopping = asyncio.create_task(shut_down())
        while not stopping.done():
            await self.pass_time(2)
        stopping.result()
        for work in self.work:
            work.cancel()

    async def settle(self):
        for _ in range(3):
            for _ in range(12):
                await asyncio.sleep(0)
            await self.gateway.store.flush()

    async def pass_time(self, seconds):
        self.clock.passed += seconds
        await self.settle()

    def spawn(self, work):
        self.work.append(asyncio.create_task(work))

    def move(self, work, turns):
        async def step():
            await work
            for _ in range(turns or 0):
                await asyncio.sleep(0)
            if turns is None:
                await self.settle()
            self.spawn(self.poll(self.gateway))

        self.runner.run(step())
        self.check()

    # The agents

    async def connect(self, process):
        connection = process.connection = PeerConnection()
        self.gateway.broker.connections[connection.id] = connection
        process.session = WebSocketSession(
            self.gateway, connection, "", Caller(None, is_admin=True)
        )
        self.spawn(connection.write_loop(lambda text: self.receive(process, read_frame(text))))
        offer = {"id": process.name, "capabilities": OFFERS[process.name], "max_concurrency": 2}
        await self.send(process, "REGISTER", offer | {"instance": process.instance})

    def disconnect(self, process, reason):
        if connection := process.connection:
            connection.close(reason)
            del self.gateway.broker.connections[connection.id]
            process.session.end(reason)
            process.connection = process.session = None

    async def send(self, process, kind, payload):
        if process.session:
            await process.session.receive(encode_call(kind, process.name, payload))

    async def receive(self, process, frame):
        task_id = frame.payload.get("task_id")
        if frame.payload.get("code") == "TASK_CANCELLED":
            self.seen["stopped"] += bool(process.running.pop(task_id, None))
        elif frame.type == "TASK_REQUEST" and task_id in process.results:
            await self.send(process, "TASK_RESPONSE", process.results[task_id])
        elif frame.type == "TASK_REQUEST":
            self.starts[task_id] += task_id not in process.running
            process.running[task_id] = self.gateway
            if process.habit:
                await self.reply(process, task_id, process.habit)

    async def reply(self, process, task_id, outcome):
        if outcome == "accepts":
            await self.send(process, "TASK_ACCEPTED", {"task_id": task_id})
            return
        del process.running[task_id]
        result = {"task_id": task_id, "output_data": f"{task_id} {next(self.numbers)}"}
        if outcome == "succeeds":
            self.outputs.add(result["output_data"])
        else:
            result["error"] = {"code": outcome}
        self.refusals[task_id] += outcome in REFUSALS
        process.results[task_id] = result
        await self.send(process, "TASK_RESPONSE", result)

    @initialize(habits=st.tuples(HABITS, HABITS, st.sampled_from(["succeeds", None])))
    def begin(self, habits):
        """Hypothesis leaves some rules out of each run, so every run starts with work to do."""
        for name, habit in zip(OFFERS, habits, strict=True):
            self.join(name, habit, 0)
        for kind in KINDS:
            self.submit(kind, is_routed=True, retries=1, copies=1, turns=None)

    @rule(name=NAMES, habit=HABITS, turns=TURNS)
    def join(self, name, habit, turns):
        """A new process, in place of one that has died."""

        async def work():
            if name in self.processes:
                self.disconnect(self.processes[name], "lost")
            self.processes[name] = Process(name, f"instance-{next(self.numbers)}", habit)
            await self.connect(self.processes[name])

        self.move(work(), turns)

    @rule(name=NAMES, reason=st.sampled_from(["left", "lost"]), turns=TURNS)
    def leave_or_return(self, name, reason, turns):
        async def work():
            if (process := self.processes.get(name)) and process.connection:
                self.disconnect(process, reason)
            elif process:
                await self.connect(process)

        self.move(work(), turns)

    @rule(index=INDEX, outcome=OUTCOMES, turns=TURNS)
    def answer(self, index, outcome, turns):
        """A task that no move answers is one whose agent hangs."""

        async def work():
            if held := [(one, task) for one in self.processes.values() for task in one.running]:
                await self.reply(*held[index % len(held)], outcome)

        self.move(work(), turns)

    # The callers and the operator

    async def call(self, gateway, fields):
        job = Job(fields, gateway.watched.value)
        with suppress(ReachError):
            record = await gateway.tasks.submit(job)
            if gateway is self.gateway:
                self.accepted.add(record.id)
            self.observe(gateway, await gateway.tasks.wait(record))

    async def poll(self, gateway):
        for task_id in list(self.accepted):
            record = await gateway.tasks.find(task_id)
            assert record or gateway is not self.gateway, f"{task_id} was accepted and is lost"
            self.observe(gateway, record)

    def observe(self, gateway, record):
        """What a gateway says after it has been killed reaches no caller."""
        if gateway is self.gateway and record.ended_at:
            answer = json.loads(record.answer)
            if record.id not in self.ends:
                with closing(sqlite3.connect(self.folder / self.state)) as file:
                    query = "SELECT state FROM tasks WHERE id = ?"
                    stored = file.execute(query, [record.id]).fetchone()
                assert stored == (record.state,), "a kill now would undo an end that was told"
            assert self.ends.setdefault(record.id, answer) == answer, f"{record.id} ended twice"

    @rule(
        kind=st.sampled_from(KINDS),
        is_routed=st.booleans(),
        retries=st.integers(0, 2),
        copies=st.integers(1, 3),
        turns=TURNS,
    )
    def submit(self, kind, is_routed, retries, copies, turns):
        route = {
            "mode": kind[0],
            "idempotent": kind[1],
            "capability": None if is_routed else "work",
            "accept_timeout_ms": 5000,
            "retry_policy": {"max_retries": retries},
        }

        async def work():
            for _ in range(copies):
                task = {"id": f"task-{len(self.sent)}", "input": "job"}
                fields = {"protocol_version": "1.0", "trace_id": "t", "task": task, "route": route}
                self.sent[task["id"]] = fields
                self.spawn(self.call(self.gateway, fields))

        self.move(work(), turns)

    @rule(index=INDEX, cancels=st.booleans(), turns=TURNS)
    def cancel_or_repeat(self, index, cancels, turns):
        async def work():
            if self.sent:
                task_id, fields = list(self.sent.items())[-1 - index % len(self.sent)]
                tasks = self.gateway.tasks
                self.spawn(tasks.cancel(task_id) if cancels else self.call(self.gateway, fields))

        self.move(work(), turns)

    @rule(name=NAMES, is_out=st.booleans())
    def take_out_or_put_back(self, name, is_out):
        self.move(self.gateway.suspensions.update(name, is_out, by="operator"), None)

    @rule(seconds=st.sampled_from([0.6, 3, 6, 25]))
    def wait(self, seconds):
        for process in self.processes.values():
            process.has_been_away |= not process.connection
        self.move(self.pass_time(seconds), None)

    @rule(is_killed=st.booleans())
    def restart(self, is_killed):
        """After a kill, the next gateway gets the file as it was at that moment."""

        async def work():
            online = [process for process in self.processes.values() if process.connection]
            if is_killed:
                old, self.state = self.state, f"state-{next(self.numbers)}.db"
                with (
                    closing(sqlite3.connect(self.folder / old)) as source,
                    closing(sqlite3.connect(self.folder / self.state)) as copy,
                ):
                    source.backup(copy)
                for call in self.work:
                    call.cancel()
            await self.stop()
            await self.start()
            for process in online:
                await self.connect(process)

        self.move(work(), None)

    # The promises

    def check(self):
        for work in self.work:
            if work.done() and not work.cancelled():
                work.result()
        self.work = [work for work in self.work if not work.done()]
        for task_id, fields in self.sent.items():
            if not fields["route"]["idempotent"]:
                begun = self.starts[task_id] - self.refusals[task_id]
                assert begun <= 1, f"{task_id} is not idempotent, and was delivered twice"

    def teardown(self):
        try:
            self.runner.run(self.finish())
        finally:
            self.runner.run(self.stop())
            self.runner.close()
            self.temporary.cleanup()

    async def finish(self):
        """With no more moves, timeouts end every task."""
        for process in self.processes.values():
            if not process.connection:
                await self.connect(process)
        await self.settle()
        for _ in range(40):
            if self.gateway.tasks.running():
                await self.pass_time(25)
        await self.poll(self.gateway)
        self.check()
        assert self.accepted <= self.ends.keys(), "an accepted task never ended"
        for task_id, end in self.ends.items():
            self.seen[end["error"]["code"] if end["error"] else end["routing"]["agent"]] += 1
            if not end["error"]:
                assert end["output"] in self.outputs
                assert end["output"].split()[0] == task_id
        assert not any(agent.running for agent in self.gateway.registry.agents.values())
        for process in self.processes.values():
            # A stop waits a while for an agent that is away, and does not outlive its gateway.
            assert process.has_been_away or self.gateway not in process.running.values()


def test_every_task_ends_once_and_none_is_repeated_unless_it_may_be():
    seen, unhurried = Counter(), [HealthCheck.too_slow]
    options = settings(max_examples=40, stateful_step_count=30, suppress_health_check=unhurried)
    with pytest.MonkeyPatch.context() as patch:
        clock = Clock(patch)
        run_state_machine_as_test(lambda: Dispatch(clock, seen), settings=options)
    reached = {"one", "spare", "stopped", "AGENT_FAILED", "AGENT_TIMEOUT", "TASK_CANCELLED"}
    assert reached <= set(+seen), "the moves no longer reach every kind of end"
