"""Protocol 1.0: what a caller sends, and what comes back. Unknown fields travel unchanged."""

import os
from functools import cache
from typing import Annotated, Any, Literal, Self, TypeVar
from urllib.parse import quote

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator
from pydantic_core import from_json

from agent_reach.protocol.errors import ReachError

VERSION = "1.0"
MAX_SECONDS = 7 * 86_400
_LONGEST_PAUSE_S = 300

TOKEN_HEADER = "x-reach-token"
GATEWAY_HEADER = "x-reach-gateway"

Mode = Literal["sync", "async"]
Strategy = Literal["affinity", "least_load", "random"]
Name = Annotated[str, Field(min_length=1, max_length=256)]
Milliseconds = Annotated[float, Field(gt=0, le=1000 * MAX_SECONDS)]


class _Open(BaseModel):
    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, given: Any) -> Any:
        if not isinstance(given, dict) or None not in given.values():
            return given
        optional = _optional(cls)
        return {k: v for k, v in given.items() if v is not None or k not in optional}


@cache
def _optional(kind: type[BaseModel]) -> set[str]:
    return {name for name, field in kind.model_fields.items() if not field.is_required()}


class Context(_Open):
    user_id: str | None = None
    session_id: str | None = None
    expires_in: Annotated[float, Field(gt=0, le=MAX_SECONDS)] | None = None


class TaskFields(_Open):
    id: Name
    type: str | None = None
    input: Any
    context: Context = Field(default_factory=Context)


class RetryPolicy(_Open):
    max_retries: Annotated[int, Field(ge=0, le=20)] = 0
    backoff: Literal["exponential", "linear", "fixed"] = "exponential"
    base_delay_ms: Annotated[float, Field(ge=0, le=1000 * _LONGEST_PAUSE_S)] = 500

    def pause_s(self, retry: int) -> float:
        """Before the first retry, which is 0, and so on."""
        times = {"exponential": 2**retry, "linear": retry + 1, "fixed": 1}[self.backoff]
        return float(min(_LONGEST_PAUSE_S, times * self.base_delay_ms / 1000))


class Route(_Open):
    target_agent: str | None = None
    capability: str | None = None
    intent: str | None = None  # the words to route by, where the input is not them
    workflow: str | dict[str, Any] | None = None  # a stored one's name, or a definition
    required_traits: dict[str, Any] | None = None
    strategy: Strategy | None = None
    exclusive: bool = False
    retry_policy: RetryPolicy | None = None
    accept_timeout_ms: Milliseconds | None = None  # protocol 2.0's `timeout_ms`
    fallback_agents: Annotated[tuple[str, ...], Field(max_length=32)] = ()
    timeout_ms: Milliseconds | None = None
    mode: Mode | None = None
    idempotent: bool = True
    split: bool | None = None
    callback_url: str | None = None


class Envelope(_Open):
    protocol_version: str
    trace_id: Annotated[str, Field(max_length=256)] = ""
    task: TaskFields
    route: Route = Field(default_factory=Route)

    @classmethod
    def parse(cls, fields: Any) -> Self:
        version = fields.get("protocol_version") if isinstance(fields, dict) else None
        if version is not None and str(version) != VERSION:
            raise ReachError("UNSUPPORTED_VERSION", f'This route speaks protocol "{VERSION}".')
        envelope = checked(cls, fields)
        envelope.tool_scope()  # checks it
        return envelope

    def hints(self, name: str) -> list[Any]:
        """`agent_role`, `tool_scope` or `context_budget`, wherever the caller has put it."""
        places = (self.route, self.task.context, self.task, self)
        extras = (place.model_extra or {} for place in places)
        return [extra[name] for extra in extras if extra.get(name) is not None]

    def tool_scope(self) -> frozenset[str] | None:
        """None if the caller has not narrowed the tools."""
        if not (hints := self.hints("tool_scope")):
            return None
        scopes = [[hint] if isinstance(hint, str) else hint for hint in hints]
        if not all(isinstance(at, list) and all(isinstance(n, str) for n in at) for at in scopes):
            raise ReachError("INVALID_ENVELOPE", "tool_scope: expected a list of tools' names")
        return frozenset.intersection(*map(frozenset, scopes))


_Checked = TypeVar("_Checked", bound=BaseModel)


def checked(kind: type[_Checked], fields: Any, code: str = "INVALID_ENVELOPE") -> _Checked:
    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        fault = error.errors(include_input=False)[0]
        place = ".".join(map(str, fault["loc"]))
        message = fault["msg"].removeprefix("Value error, ")
        raise ReachError(code, f"{place}: {message}" if place else message) from None


def decoded(data: bytes | bytearray | str) -> Any:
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
        "output": result.output if failed else result,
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
