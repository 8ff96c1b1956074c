"""Protocol 1.0: what a caller sends, and what comes back. Unknown fields travel unchanged."""

import os
from functools import cache
from typing import Annotated, Any, Literal, Self, TypeVar
from urllib.parse import quote

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from agent_reach.protocol.errors import ReachError

VERSION = "1.0"
MAX_SECONDS = 7 * 86_400
_MAX_DELAY_S = 300

TOKEN_HEADER = "x-reach-token"
GATEWAY_HEADER = "x-reach-gateway"
EVENT_STREAM = "text/event-stream"

Mode = Literal["sync", "async"]
Strategy = Literal["affinity", "least_load", "random"]
Name = Annotated[str, Field(min_length=1, max_length=256)]
Milliseconds = Annotated[float, Field(gt=0, le=1000 * MAX_SECONDS)]


class _OpenModel(BaseModel):
    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, value: Any) -> Any:
        if not isinstance(value, dict) or None not in value.values():
            return value
        optional = _optional(cls)
        return {k: v for k, v in value.items() if v is not None or k not in optional}


@cache
def _optional(model: type[BaseModel]) -> set[str]:
    return {name for name, field in model.model_fields.items() if not field.is_required()}


class Context(_OpenModel):
    user_id: str | None = None
    session_id: str | None = None
    expires_in: Annotated[float, Field(gt=0, le=MAX_SECONDS)] | None = None


class TaskFields(_OpenModel):
    id: Name
    type: str | None = None
    input: Any
    context: Context = Field(default_factory=Context)


class RetryPolicy(_OpenModel):
    max_retries: Annotated[int, Field(ge=0, le=20)] = 0
    backoff: Literal["exponential", "linear", "fixed"] = "exponential"
    base_delay_ms: Annotated[float, Field(ge=0, le=1000 * _MAX_DELAY_S)] = 500

    def delay_s(self, retry: int) -> float:
        """Returns the delay before a retry. The first retry is number 0."""
        factor = {"exponential": 2**retry, "linear": retry + 1, "fixed": 1}[self.backoff]
        return float(min(_MAX_DELAY_S, factor * self.base_delay_ms / 1000))


class Route(_OpenModel):
    target_agent: str | None = None
    capability: str | None = None
    intent: str | None = None  # the text to route by, if the input has none
    workflow: str | dict[str, Any] | None = None  # a stored workflow's name, or a definition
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


class Envelope(_OpenModel):
    protocol_version: str
    trace_id: Annotated[str, Field(max_length=256)] = ""
    task: TaskFields
    route: Route = Field(default_factory=Route)
    agents: frozenset[str] | None = None  # no other agent may get the task
    exclude: frozenset[str] = frozenset()
    threshold: Annotated[float, Field(ge=0, le=1)] | None = None
    options: Annotated[list[Name], Field(max_length=100)] | None = None  # the agents last offered
    incumbent: Name | None = None  # the choice of the router that the team has used so far

    @classmethod
    def parse(cls, fields: Any) -> Self:
        version = fields.get("protocol_version") if isinstance(fields, dict) else None
        if version is not None and str(version) != VERSION:
            raise ReachError("UNSUPPORTED_VERSION", f'This route speaks protocol "{VERSION}".')
        envelope = validate(cls, fields)
        envelope.tool_scope()  # this validates it
        return envelope

    def allows(self, agent: str) -> bool:
        return (self.agents is None or agent in self.agents) and agent not in self.exclude

    def hints(self, name: str) -> list[Any]:
        """Returns each `agent_role`, `tool_scope` or `context_budget`, wherever it was put."""
        locations = (self.route, self.task.context, self.task, self)
        extras = (location.model_extra or {} for location in locations)
        return [extra[name] for extra in extras if extra.get(name) is not None]

    def tool_scope(self) -> frozenset[str] | None:
        """Returns the tools that the caller allows, or None if it has not narrowed them."""
        if not (hints := self.hints("tool_scope")):
            return None
        scopes = [hint if isinstance(hint, list) else [hint] for hint in hints]
        if not all(isinstance(name, str) for scope in scopes for name in scope):
            raise ReachError("INVALID_ENVELOPE", "tool_scope: expected a list of tools' names")
        return frozenset.intersection(*map(frozenset, scopes))


_Model = TypeVar("_Model", bound=BaseModel)


def validate(model: type[_Model], fields: Any, code: str = "INVALID_ENVELOPE") -> _Model:
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        problem = error.errors(include_input=False)[0]
        location = ".".join(map(str, problem["loc"]))
        message = problem["msg"].removeprefix("Value error, ")
        raise ReachError(code, f"{location}: {message}" if location else message) from None


def response_body(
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


def delta_of(progress: Any) -> str | None:
    """Returns the piece of the answer's text, if that is what an agent's progress holds."""
    delta = progress.get("delta") if isinstance(progress, dict) else None
    return delta if isinstance(delta, str) else None


def text_of(value: Any) -> str:
    """Returns the user's last message in a task's input."""
    if not isinstance(value, dict):
        return value if isinstance(value, str) else ""
    messages = value["messages"] if isinstance(value.get("messages"), list) else []
    from_user = [item for item in messages if isinstance(item, dict) and item.get("role") == "user"]
    content = from_user[-1].get("content") if from_user else value.get("text")
    parts = content if isinstance(content, list) else [content]
    texts = (part.get("text") if isinstance(part, dict) else part for part in parts)
    return "\n\n".join(text for text in texts if isinstance(text, str))
