"""Between protocol 2.0's messages and the dispatcher's tasks, which are 1.0 envelopes."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field
from pydantic_core import from_json

from agent_reach.gateway.core.job import Result
from agent_reach.gateway.core.records import TaskRecord
from agent_reach.gateway.storage.objects import Objects
from agent_reach.gateway.transports.json_client import agents_error
from agent_reach.protocol.envelope import VERSION, Name, checked, new_id
from agent_reach.protocol.errors import ReachError
from agent_reach.protocol.frames import MAX_INLINE_BYTES, Frame

LOCAL = "local://"

_ROUTE_FIELDS = {"capability": "capability", "workflow": "workflow", "intent": None}
_IDENTITY = ("user_id", "cohort")


class _Target(BaseModel):
    type: Literal["agent", "agent_id", "id", "capability", "intent", "workflow"]
    value: Any = None
    required_traits: Any = None
    strategy: Any = None


class _Payload(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    task_id: Name | None = None
    input_data: Any = None
    context: dict[str, Any] | None = None
    callback: Annotated[str, Field(max_length=2048)] | None = None
    exclusive: bool = False


class _Request(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    target: _Target
    payload: _Payload
    session_id: Name | None = None
    trace_id: str | None = None
    timeout_ms: Any = None
    retry_policy: dict[str, Any] | None = None
    exclusive: bool = False


def fields_of(frame: Frame, source: str, usual_timeout_ms: float, *, trusted: bool) -> Any:
    """Only a `trusted` caller may say who the user is."""
    asked = checked(_Request, frame.envelope)
    target, payload, context = asked.target, asked.payload, asked.payload.context or {}
    if not trusted and any(name in context for name in _IDENTITY):
        raise ReachError("FORBIDDEN", "An agent's key cannot speak for a user.")
    route = {
        "mode": "async",
        "accept_timeout_ms": usual_timeout_ms if asked.timeout_ms is None else asked.timeout_ms,
        "idempotent": bool(asked.retry_policy and asked.retry_policy.get("max_retries")),
    }
    optional = {
        "retry_policy": asked.retry_policy,
        "required_traits": target.required_traits,
        "strategy": target.strategy,
        "exclusive": asked.exclusive or payload.exclusive,
        "callback_url": _addressed(payload.callback, source) if payload.callback else None,
    }
    route |= {name: value for name, value in optional.items() if value}
    if name := _ROUTE_FIELDS.get(target.type, "target_agent"):
        if not target.value:
            raise ReachError("INVALID_ENVELOPE", f"target.value: name the {target.type}.")
        route[name] = target.value
    elif isinstance(target.value, str) and target.value.strip():
        route |= {"intent": target.value, "split": False}
    if asked.session_id:
        context = context | {"session_id": asked.session_id}
    return {
        "protocol_version": VERSION,
        "trace_id": asked.trace_id or new_id("tr"),
        "task": {
            "id": payload.task_id or new_id("task"),
            "input": payload.input_data,
            "context": context,
        },
        "route": route,
    }


def _addressed(callback: str, source: str) -> str:
    """A local name is kept with the id of its owner, which outlives the connection."""
    return f"{LOCAL}{source.encode().hex()}/{callback}" if callback.startswith(LOCAL) else callback


def callback_of(record: TaskRecord) -> tuple[str, str]:
    """Whose it is, and its name."""
    source, _, name = (record.callback_url or "").removeprefix(LOCAL).partition("/")
    return bytes.fromhex(source).decode(), name


def result_of(kind: str, payload: dict[str, Any]) -> Result:
    """An output is a success, unless the answer says anything else."""
    output, metrics = payload.get("output_data"), payload.get("metrics")
    error = payload.get("error") or (payload if kind == "ERROR" else None)
    status = payload.get("status", "succeeded" if "output_data" in payload else None)
    said = payload.get("success", status in ("succeeded", "success"))
    if kind == "TASK_RESPONSE" and said is True and not error:
        return output, metrics if isinstance(metrics, dict) else {}
    raise agents_error(error or "It did not report success.", output)


async def response_of(record: TaskRecord, objects: Objects) -> dict[str, Any]:
    """The payload of an ended task's TASK_RESPONSE."""
    ended = from_json(record.answer or b"")
    output, error = ended["output"], ended["error"]
    if len(record.answer or b"") > MAX_INLINE_BYTES:
        output = await objects.small(output)
    if error and error["code"] == "AGENT_TIMEOUT":
        error["code"] = "RESPONSE_TIMEOUT"
    return {
        "task_id": record.id,
        "success": not error,
        "output_data": output,
        "error": error,
        "metrics": ended["metrics"],
        "routing": ended["routing"],
    }
