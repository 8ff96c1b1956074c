"""The storage of workflows, and their execution as tasks."""

import asyncio
import json
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from agent_reach.gateway.auth.agents import check_call
from agent_reach.gateway.core.errors import FINAL_CODES, DeliveryError
from agent_reach.gateway.core.job import Job, Reply
from agent_reach.gateway.dispatch.delivery import Delivery
from agent_reach.gateway.dispatch.workflow_schema import Definition, StepDefinition
from agent_reach.gateway.storage.base import StateStore
from agent_reach.gateway.storage.objects import ObjectStore
from agent_reach.gateway.storage.tables import WORKFLOWS, value_row
from agent_reach.gateway.telemetry.tracing import Span
from agent_reach.protocol.envelope import RetryPolicy
from agent_reach.protocol.errors import ReachError

_MAX_LISTED = 1000

Precondition = Callable[[dict[str, Any] | None], None]  # takes what is stored, and may raise


class Workflows:
    def __init__(self, delivery: Delivery, store: StateStore, objects: ObjectStore) -> None:
        self._delivery, self._store, self._objects = delivery, store, objects

    async def list_all(self) -> list[dict[str, Any]]:
        rows = await self._store.newest(WORKFLOWS, _MAX_LISTED)
        return [json.loads(row["value"]) for row in sorted(rows, key=WORKFLOWS.key_of)]

    async def get(self, name: str) -> dict[str, Any]:
        if (row := await self._store.get(WORKFLOWS, name)) is None:
            raise _not_found(name)
        return dict(json.loads(row["value"]))

    async def save(self, definition: Definition, check: Precondition) -> dict[str, Any]:
        """Of simultaneous saves, each is checked against the one before it."""
        name = definition.name
        while True:
            value = (await self._store.get(WORKFLOWS, name) or {}).get("value")
            check(earlier := json.loads(value) if value else None)
            version = earlier["version"] + 1 if earlier else 1
            fields = definition.model_dump(exclude_unset=True) | {"version": version}
            if await self._store.swap(WORKFLOWS, name, value, value_row(name, fields)):
                return fields

    async def delete(self, name: str, check: Precondition) -> None:
        while row := await self._store.get(WORKFLOWS, name):
            check(json.loads(row["value"]))
            if await self._store.swap(WORKFLOWS, name, row["value"], None):
                return
        raise _not_found(name)

    async def pin(self, job: Job) -> Definition:
        """The task takes a copy, so it keeps this version through an edit and a restart."""
        value = job.route.workflow
        fields = await self.get(value) if isinstance(value, str) else value
        job.fields = job.fields | {"route": job.fields["route"] | {"workflow": fields}}
        return Definition.parse(fields)

    async def run(self, job: Job, definition: Definition, span: Span) -> Reply:
        """The output maps each step to its own. The first step that fails cancels the others."""
        initial = await self._objects.resolve(job.task.input, job)
        known = dict(initial) if isinstance(initial, dict) else {}
        if missing := [name for name in definition.inputs if name not in known]:
            raise ReachError("INVALID_WORKFLOW", f'The initial data has no "{missing[0]}".')
        outputs: dict[str, Any] = {}
        read = {name for step in definition.steps for name in step.reads}
        ended = {step.step_id: asyncio.Event() for step in definition.steps}

        async def run_step(step: StepDefinition) -> None:
            for name in definition.needs[step.step_id]:
                await ended[name].wait()
            with span.child("step", step=step.step_id) as step_span:
                try:
                    value = step.input_from(known) if step.input_map else job.task.input
                    outputs[step.step_id] = await self._call_step(job, step, value, step_span)
                except ReachError as error:
                    message = f'Step "{step.step_id}": {error.message}'
                    code = "AGENT_FAILED" if error.code == "NOT_MINE" else error.code
                    raise ReachError(code, message, outputs) from None
            if step.step_id in read:
                known[step.step_id] = await self._objects.resolve(outputs[step.step_id], job)
            job.report("TASK_PROGRESS", {"step_id": step.step_id, "done": True})
            ended[step.step_id].set()

        job.report("TASK_ACCEPTED", {})
        try:
            async with asyncio.TaskGroup() as group:
                for step in definition.steps:
                    group.create_task(run_step(step))
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None
        return Reply("", outputs, {"workflow_version": definition.version})

    async def _call_step(self, parent: Job, step: StepDefinition, value: Any, span: Span) -> Any:
        """A failed step reruns under a new id, since the SDK caches the old id's result."""
        await self._objects.check_references(value, parent)
        retries, failures = step.retry_limit, 0
        while True:
            job = _step_job(parent, step, value, retries, failures)
            check_call(job)
            try:
                return (await self._delivery.deliver(job, step.capability, span)).output
            except ReachError as error:
                retries -= max(1, len(job.attempts))
                if retries < 0 or isinstance(error, DeliveryError) or error.code in FINAL_CODES:
                    raise
            finally:
                parent.attempts += job.attempts
            await asyncio.sleep(RetryPolicy().delay_s(failures))
            failures += 1


def _not_found(name: str) -> ReachError:
    return ReachError("WORKFLOW_NOT_FOUND", f'There is no workflow "{name[:256]}".')


def _step_job(parent: Job, step: StepDefinition, value: Any, retries: int, failures: int) -> Job:
    task_id = parent.subtask_id(f"{step.step_id}.{failures}")
    route = {
        "capability": step.capability,
        "mode": parent.route.mode,
        "accept_timeout_ms": step.timeout_ms or parent.config.timeout_ms,
        "idempotent": step.retry_limit > 0,
        "retry_policy": {"max_retries": retries},
        "tool_scope": None if (scope := parent.envelope.tool_scope()) is None else sorted(scope),
    }
    task = parent.fields["task"] | {"id": task_id, "input": value}
    fields = parent.fields | {"task": task, "route": route}

    def forward(kind: str, payload: dict[str, Any]) -> None:
        if step.stream and kind == "TASK_PROGRESS":
            parent.report(kind, payload | {"step_id": step.step_id})

    return replace(parent, fields=fields, attempts=[], listeners={"": forward})
