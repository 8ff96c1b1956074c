"""Conversion between protocol 2.0 messages and the dispatcher's 1.0 envelopes."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field
from pydantic_core import from_json

from agent_reach.gateway.broker.connection import Outcome
from agent_reach.gateway.core.errors import DeliveryError, parse_agent_error
from agent_reach.gateway.core.job import AgentOutput, TaskRecord
from agent_reach.gateway.storage.objects import ObjectStore
from agent_reach.protocol.envelope import VERSION, Name, new_id, validate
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


def to_envelope(frame: Frame, source: str, default_timeout_ms: float, *, trusted: bool) -> Any:
    """Only a `trusted` caller may say who the user is."""
    request = validate(_Request, frame.envelope)
    target, payload, context = request.target, request.payload, request.payload.context or {}
    if not trusted and any(name in context for name in _IDENTITY):
        raise ReachError("FORBIDDEN", "An agent's key cannot speak for a user.")
    timeout_ms = default_timeout_ms if request.timeout_ms is None else request.timeout_ms
    route = {
        "mode": "async",
        "accept_timeout_ms": timeout_ms,
        "idempotent": bool(request.retry_policy and request.retry_policy.get("max_retries")),
    }
    optional = {
        "retry_policy": request.retry_policy,
        "required_traits": target.required_traits,
        "strategy": target.strategy,
        "exclusive": request.exclusive or payload.exclusive,
        "callback_url": _qualify_callback(payload.callback, source) if payload.callback else None,
    }
    route |= {name: value for name, value in optional.items() if value}
    if name := _ROUTE_FIELDS.get(target.type, "target_agent"):
        if not target.value:
            raise ReachError("INVALID_ENVELOPE", f"target.value: name the {target.type}.")
        route[name] = target.value
    elif isinstance(target.value, str) and target.value.strip():
        route |= {"intent": target.value, "split": False}
    if request.session_id:
        context = context | {"session_id": request.session_id}
    task_id, trace_id = payload.task_id or new_id("task"), request.trace_id or new_id("tr")
    task = {"id": task_id, "input": payload.input_data, "context": context}
    return {"protocol_version": VERSION, "trace_id": trace_id, "task": task, "route": route}


def _qualify_callback(callback: str, source: str) -> str:
    """A local callback is stored with its owner's id, which outlives the connection."""
    return f"{LOCAL}{source.encode().hex()}/{callback}" if callback.startswith(LOCAL) else callback


def parse_callback(record: TaskRecord) -> tuple[str, str]:
    """Returns the owner's id and the callback's name."""
    source, _, name = (record.callback_url or "").removeprefix(LOCAL).partition("/")
    return bytes.fromhex(source).decode(), name


def parse_result(outcome: Outcome) -> AgentOutput:
    """A response with an output is a success, unless it says otherwise."""
    if outcome["kind"] == "timeout":
        raise DeliveryError("It did not answer in time.", "AGENT_TIMEOUT", started=True)
    if outcome["kind"] == "untouched":
        raise DeliveryError(outcome["message"], outcome["code"], started=False)
    if outcome["kind"] == "dropped":
        raise DeliveryError("The connection to it broke.", started=not outcome["unsent"])
    kind, payload = outcome["type"], outcome["payload"]
    output, metrics = payload.get("output_data"), payload.get("metrics")
    error = payload.get("error") or (payload if kind == "ERROR" else None)
    status = payload.get("status", "succeeded" if "output_data" in payload else None)
    success = payload.get("success", status in ("succeeded", "success"))
    if kind == "TASK_RESPONSE" and success is True and not error:
        return output, metrics if isinstance(metrics, dict) else {}
    raise parse_agent_error(error or "It did not report success.", output)


async def response_payload(record: TaskRecord, objects: ObjectStore) -> dict[str, Any]:
    """Returns the payload of a finished task's TASK_RESPONSE."""
    response = from_json(record.answer or b"")
    output, error = response["output"], response["error"]
    if len(record.answer or b"") > MAX_INLINE_BYTES:
        output = await objects.offload(output, record)
    if error and error["code"] == "AGENT_TIMEOUT":
        error["code"] = "RESPONSE_TIMEOUT"
    return {
        "task_id": record.id,
        "success": not error,
        "output_data": output,
        "error": error,
        "metrics": response["metrics"],
        "routing": response["routing"],
    }
