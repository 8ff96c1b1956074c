"""A workflow written in code. The gateway checks it and runs it."""

import asyncio
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import asdict, dataclass, field
from typing import Any, Self
from urllib.parse import quote

from agent_reach.protocol.envelope import new_id
from agent_reach.protocol.errors import ReachError
from agent_reach.protocol.json_codec import encode_json
from agent_reach.sdk.agent import Agent, OnProgress
from agent_reach.sdk.client import gateway_client
from agent_reach.sdk.task_runner import TaskResult

_CONNECT_TIMEOUT_S = 10


@dataclass(frozen=True)
class WorkflowStep:
    """In `input_map`, a string that begins with "$" is a JSONPath."""

    step_id: str
    capability: str
    input_map: Mapping[str, Any] = field(default_factory=dict)
    timeout_ms: float | None = None
    retry_limit: int = 0
    stream: bool = False
    depends_on: Sequence[str] = ()


@dataclass(frozen=True)
class WorkflowResult:
    success: bool
    outputs: dict[str, Any]  # the output of each step that succeeded
    error: str | None = None
    trace_id: str | None = None


class Workflow:
    """With no steps, it stands for the stored workflow of this name."""

    def __init__(
        self, name: str, *, broker_url: str | None = None, token: str | None = None
    ) -> None:
        self.name = name
        self.steps: list[WorkflowStep] = []
        self._broker_url, self._token = broker_url, token

    def add_step(self, step: WorkflowStep | None = None, /, **fields: Any) -> Self:
        """Takes a `WorkflowStep`, or its fields."""
        self.steps.append(step or WorkflowStep(**fields))
        return self

    def to_dict(self, inputs: Iterable[str]) -> dict[str, Any]:
        """`inputs` are the keys of the initial data."""
        return {"name": self.name, "inputs": list(inputs), "steps": list(map(asdict, self.steps))}

    async def save(self, inputs: Iterable[str]) -> int:
        """Store it in the gateway. Returns its version there."""
        gateway = gateway_client(self._broker_url, self._token)
        async with gateway.http:
            path = f"/v1/workflows/{quote(self.name, safe='')}"
            saved = await gateway.request("PUT", path, encode_json(self.to_dict(inputs)))
        return int(saved["version"])

    async def run(
        self,
        session_id: str | None = None,
        initial_data: Mapping[str, Any] | None = None,
        *,
        on_progress: OnProgress | None = None,
        context: Mapping[str, Any] | None = None,
        through: Agent | None = None,
    ) -> WorkflowResult:
        """A step's failure is a result. `through` is a connected agent, which saves connecting."""
        data, trace_id = dict(initial_data or {}), new_id("tr")
        async with AsyncExitStack() as stack:
            caller = through or await self._connect(stack)
            try:
                result = await caller.call(
                    data,
                    workflow=self.to_dict(data) if self.steps else self.name,
                    session_id=session_id,
                    context=context,
                    on_progress=on_progress,
                    trace_id=trace_id,
                )
            except ReachError as error:
                if error.output is None:  # no step has run
                    raise
                result = TaskResult(False, error.output, str(error))
            steps = await caller.resolve(result.output_data or {})
            outputs = {step: await caller.resolve(output) for step, output in steps.items()}
        return WorkflowResult(result.success, outputs, result.error, trace_id)

    async def _connect(self, stack: AsyncExitStack) -> Agent:
        try:
            async with asyncio.timeout(_CONNECT_TIMEOUT_S):
                caller = Agent(broker_url=self._broker_url, token=self._token)
                return await stack.enter_async_context(caller)
        except TimeoutError:
            raise ReachError("BROKER_UNREACHABLE", "There is no connection to it.") from None
