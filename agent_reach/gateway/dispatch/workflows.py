"""Keeping workflows, and running one as a task."""

import asyncio
import json
from collections.abc import Coroutine
from dataclasses import replace
from typing import Any

from agent_reach.gateway.core.job import Job, Reply
from agent_reach.gateway.dispatch.delivery import Delivery
from agent_reach.gateway.dispatch.routing import check_call
from agent_reach.gateway.dispatch.workflow_schema import Definition, Step
from agent_reach.gateway.storage.base import State
from agent_reach.gateway.storage.objects import Objects
from agent_reach.gateway.storage.tables import WORKFLOWS, note
from agent_reach.gateway.telemetry.tracing import Span, Tracer
from agent_reach.gateway.transports.json_client import DENIALS, NoAnswer
from agent_reach.protocol.envelope import Envelope, RetryPolicy
from agent_reach.protocol.errors import ReachError

_MAX_LISTED = 1000


class Workflows:
    def __init__(self, delivery: Delivery, state: State, objects: Objects, tracer: Tracer) -> None:
        self._delivery, self._state, self._objects, self._tracer = delivery, state, objects, tracer

    async def listed(self) -> list[dict[str, Any]]:
        rows = await self._state.newest(WORKFLOWS, _MAX_LISTED)
        return [json.loads(row["value"]) for row in sorted(rows, key=WORKFLOWS.key_of)]

    async def stored(self, name: str) -> dict[str, Any]:
        if (row := await self._state.get(WORKFLOWS, name)) is None:
            raise ReachError("WORKFLOW_NOT_FOUND", f'There is no workflow "{name[:256]}".')
        return dict(json.loads(row["value"]))

    async def save(self, definition: Definition) -> dict[str, Any]:
        earlier = await self._state.get(WORKFLOWS, definition.name)
        version = json.loads(earlier["value"])["version"] + 1 if earlier else 1
        fields = definition.model_dump(exclude_unset=True) | {"version": version}
        await self._state.put(WORKFLOWS, note(definition.name, fields))
        return fields

    async def delete(self, name: str) -> None:
        await self.stored(name)
        await self._state.delete(WORKFLOWS, {"id": name})

    async def pinned(self, job: Job) -> Definition:
        """The task takes a copy, so it keeps this version through an edit and a restart."""
        given = job.envelope.route.workflow
        fields = await self.stored(given) if isinstance(given, str) else given
        job.fields = job.fields | {"route": job.fields["route"] | {"workflow": fields}}
        return Definition.parse(fields)

    async def run(self, job: Job, definition: Definition, span: Span) -> Reply:
        """The output has each step's. The first step to fail stops the others."""
        initial = await self._whole(job, job.envelope.task.input)
        known = dict(initial) if isinstance(initial, dict) else {}
        if missing := [name for name in definition.inputs if name not in known]:
            raise ReachError("INVALID_WORKFLOW", f'The initial data has no "{missing[0]}".')
        outputs: dict[str, Any] = {}
        read = {name for step in definition.steps for name in step.reads}
        ended = {step.step_id: asyncio.Event() for step in definition.steps}

        async def in_turn(step: Step) -> None:
            for name in definition.needs[step.step_id]:
                await ended[name].wait()
            with self._tracer.span("step", job.trace_id, span.id, step=step.step_id) as own:
                try:
                    given = step.input_from(known) if step.input_map else job.envelope.task.input
                    output = outputs[step.step_id] = await self._output(job, step, given, own)
                except ReachError as error:
                    message = f'Step "{step.step_id}": {error.message}'
                    code = "AGENT_FAILED" if error.code == "NOT_MINE" else error.code
                    raise ReachError(code, message, outputs) from None
            if step.step_id in read:
                known[step.step_id] = await self._whole(job, output)
            job.report("TASK_PROGRESS", {"step_id": step.step_id, "done": True})
            ended[step.step_id].set()

        job.report("TASK_ACCEPTED", {})
        await _all_or_none([in_turn(step) for step in definition.steps])
        return Reply("", outputs, {"workflow_version": definition.version})

    async def _whole(self, job: Job, value: Any) -> Any:
        return await self._objects.whole(value, job.current.setup.config.max_body_bytes)

    async def _output(self, whole: Job, step: Step, given: Any, span: Span) -> Any:
        """A failed handler runs again under a new id, since the old one would give its result."""
        retries, failures = step.retry_limit, 0
        while True:
            job = _job_of(whole, step, given, retries, failures)
            check_call(job)
            try:
                return (await self._delivery.to_agent(job, step.capability, span)).output
            except ReachError as error:
                retries -= max(1, len(job.attempts))
                if retries < 0 or isinstance(error, NoAnswer) or error.code in DENIALS:
                    raise
            finally:
                whole.attempts += job.attempts
            await asyncio.sleep(RetryPolicy().pause_s(failures))
            failures += 1


def _job_of(whole: Job, step: Step, given: Any, retries: int, failures: int) -> Job:
    task_id = f"{whole.envelope.task.id[:180]}.{step.step_id}" + (
        f".{failures}" if failures else ""
    )
    route = {
        "capability": step.capability,
        "mode": whole.envelope.route.mode,
        "accept_timeout_ms": step.timeout_ms or whole.current.setup.config.timeout_ms,
        "idempotent": step.retry_limit > 0,
        "retry_policy": {"max_retries": retries},
        "tool_scope": None if (scope := whole.envelope.tool_scope()) is None else sorted(scope),
    }
    task = whole.fields["task"] | {"id": task_id, "input": given}
    fields = whole.fields | {"task": task, "route": route}

    def pass_on(kind: str, payload: dict[str, Any]) -> None:
        if step.stream and kind == "TASK_PROGRESS":
            whole.report(kind, payload | {"step_id": step.step_id})

    envelope = Envelope.parse(fields)
    return replace(whole, fields=fields, envelope=envelope, attempts=[], listeners={"": pass_on})


async def _all_or_none(work: list[Coroutine[Any, Any, None]]) -> None:
    try:
        async with asyncio.TaskGroup() as group:
            for one in work:
                group.create_task(one)
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
