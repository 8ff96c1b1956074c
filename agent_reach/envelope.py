"""Protocol 1.0: what a caller sends, and what comes back. Unknown fields travel unchanged."""

import os
from typing import Annotated, Any, Literal, Self
from urllib.parse import quote

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator
from pydantic_core import from_json

from agent_reach.errors import ReachError

VERSION = "1.0"
MAX_SECONDS = 7 * 86_400

TOKEN_HEADER = "x-reach-token"
GATEWAY_HEADER = "x-reach-gateway"

Mode = Literal["sync", "async"]
Name = Annotated[str, Field(min_length=1, max_length=256)]
Milliseconds = Annotated[float, Field(gt=0, le=1000 * MAX_SECONDS)]


class _Open(BaseModel):
    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True)

    @field_validator("*", mode="before")
    @classmethod
    def _null_is_absent(cls, value: Any, info: Any) -> Any:
        field = cls.model_fields[info.field_name]
        if value is None and not field.is_required():
            return field.get_default(call_default_factory=True)
        return value


class Context(_Open):
    user_id: str | None = None
    session_id: str | None = None
    expires_in: Annotated[float, Field(gt=0, le=MAX_SECONDS)] | None = None


class TaskFields(_Open):
    id: Name
    type: str | None = None
    input: Any
    context: Context = Field(default_factory=Context)


class Route(_Open):
    target_agent: str | None = None
    fallback_agents: Annotated[list[str], Field(max_length=32, default_factory=list)]
    timeout_ms: Milliseconds | None = None
    mode: Mode | None = None
    idempotent: bool = True
    split: bool | None = None
    callback_url: str | None = None


class Envelope(_Open):
    protocol_version: str
    trace_id: Annotated[str, Field(max_length=256)] = ""
    task: TaskFields
    route: Route = Field(default_factory=lambda: Route(fallback_agents=[]))

    @classmethod
    def parse(cls, fields: Any) -> Self:
        version = fields.get("protocol_version") if isinstance(fields, dict) else None
        if version is not None and str(version) != VERSION:
            raise ReachError("UNSUPPORTED_VERSION", f'This route speaks protocol "{VERSION}".')
        try:
            envelope = cls.model_validate(fields)
        except ValidationError as error:
            fault = error.errors(include_input=False)[0]
            place = ".".join(map(str, fault["loc"])) or "envelope"
            raise ReachError("INVALID_ENVELOPE", f"{place}: {fault['msg']}") from None
        envelope.tool_scope()  # checks it
        return envelope

    def hints(self, name: str) -> list[Any]:
        """`agent_role`, `tool_scope` or `context_budget`, wherever the caller has put it."""
        places = (self.route, self.task.context, self.task, self)
        extras = (place.model_extra or {} for place in places)
        return [extra[name] for extra in extras if extra.get(name) is not None]

    def tool_scope(self) -> frozenset[str] | None:
        """None if the caller has not narrowed the tools."""
        scopes = [[hint] if isinstance(hint, str) else hint for hint in self.hints("tool_scope")]
        if not all(isinstance(at, list) and all(isinstance(n, str) for n in at) for at in scopes):
            raise ReachError("INVALID_ENVELOPE", "tool_scope: expected a list of tools' names")
        return frozenset.intersection(*map(frozenset, scopes)) if scopes else None


def decoded(data: bytes | bytearray) -> Any:
    """Strict, so that whatever comes in can be written out again: no NaN, and 200 levels deep."""
    try:
        return from_json(data, allow_inf_nan=False)
    except ValueError as error:
        raise ReachError("INVALID_ENVELOPE", f"The body is not valid JSON: {error}.") from None


def answer(
    trace_id: str | None, task_id: str | None, result: Any, metrics: dict[str, Any] | None = None
) -> dict[str, Any]:
    """`result` is the output, or a `ReachError`."""
    failed = isinstance(result, ReachError)
    return {
        "protocol_version": VERSION,
        "trace_id": trace_id,
        "task_id": task_id,
        "status": "failed" if failed else "succeeded",
        "output": None if failed else result,
        "metrics": metrics or {},
        "error": result.to_dict() if failed else None,
    }


def new_id(prefix: str) -> str:
    return f"{prefix}-{os.urandom(16).hex()}"


def as_header(trace_id: str) -> str:
    return trace_id.strip() if trace_id.isascii() and trace_id.isprintable() else quote(trace_id)


def text_of(given: Any) -> str:
    """The user's last words in a task's input."""
    if not isinstance(given, dict):
        return given if isinstance(given, str) else ""
    messages = given["messages"] if isinstance(given.get("messages"), list) else []
    asked = [
        at.get("content") for at in messages if isinstance(at, dict) and at.get("role") == "user"
    ]
    content = asked[-1] if asked else given.get("text")
    parts = content if isinstance(content, list) else [content]
    texts = (part.get("text") if isinstance(part, dict) else part for part in parts)
    return "\n\n".join(text for text in texts if isinstance(text, str))
