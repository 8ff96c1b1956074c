"""A chat request, as a task."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from agent_reach.gateway.config.loader import Snapshot
from agent_reach.gateway.core.completions import CHAT_TYPE
from agent_reach.gateway.core.job import Job
from agent_reach.gateway.core.stream import Stream
from agent_reach.protocol.envelope import VERSION, Envelope, Name, new_id, text_of
from agent_reach.protocol.errors import ReachError
from router_model.schema.message import MAX_MESSAGES

AUTO = "auto"

_CONSTRAINTS = ("agents", "exclude", "threshold", "current_agent", "options", "incumbent")
_OWN_FIELDS = (*_CONSTRAINTS, "route", "context", "session_id")  # no agent gets them as input
_ROUTE_FIELDS = ("fallback_agents", "timeout_ms", "idempotent", "split", "required_traits")
# The answers to several parts cannot be merged into one that these ask for.
_UNSPLITTABLE = ("tools", "functions", "response_format", "audio")


class _Message(BaseModel):
    role: str


class _StreamOptions(BaseModel):
    include_usage: bool | None = None


class ChatRequest(BaseModel):
    """These are the fields that the gateway reads. The others are for the agent to judge."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    model: Name = AUTO
    messages: Annotated[
        list[_Message], Field(min_length=1, max_length=MAX_MESSAGES, fail_fast=True)
    ]
    stream: bool | None = None
    stream_options: _StreamOptions | None = None
    n: int | None = None
    user: str | None = None
    safety_identifier: str | None = None
    session_id: str | None = None
    metadata: dict[str, Any] | None = None
    context: dict[str, Any] | None = None
    route: dict[str, Any] | None = None

    @property
    def wants_usage(self) -> bool:
        return bool(self.stream_options and self.stream_options.include_usage)


def chat_job(
    chat: ChatRequest,
    body: dict[str, Any],
    target: dict[str, str],
    snapshot: Snapshot,
    trace_id: str,
) -> Job:
    """`target` holds the field of `route` that names the agent, and is empty for `auto`."""
    route = dict(chat.route or {})
    if unknown := [name for name in route if name not in _ROUTE_FIELDS]:
        message = f'route: a chat has no "{unknown[0][:64]}". Use {", ".join(_ROUTE_FIELDS)}.'
        raise ReachError("INVALID_REQUEST", message)
    if (chat.n or 1) > 1 or any(map(body.get, _UNSPLITTABLE)):
        route["split"] = False
    given = {name: value for name, value in body.items() if name not in _OWN_FIELDS}
    if chat.metadata and "session_id" in chat.metadata:
        rest = {
            name: value for name, value in given.pop("metadata").items() if name != "session_id"
        }
        given |= {"metadata": rest} if rest else {}
    fields = {
        "protocol_version": VERSION,
        "trace_id": trace_id,
        "task": {
            "id": new_id("chatcmpl"),
            "type": CHAT_TYPE,
            "input": given,
            "context": _context(chat),
        },
        "route": route | target | {"mode": "sync"},
    } | {name: body[name] for name in _CONSTRAINTS if name in body}
    try:
        envelope = Envelope.parse(fields)
    except ReachError as error:
        raise ReachError("INVALID_REQUEST", error.message) from None
    return Job(fields, envelope, snapshot, is_chat=True, stream=Stream() if chat.stream else None)


def is_errand(body: dict[str, Any]) -> bool:
    """Open WebUI asks the chat's model for a title, tags and follow-ups after each turn.

    A person's ask that it has wrapped in retrieved text begins alike, but with that text.
    """
    text = text_of(body)
    instructions, history, _ = text.partition("<chat_history>")
    return text.startswith("### Task:") and bool(history) and "<context>" not in instructions


def _context(chat: ChatRequest) -> dict[str, Any]:
    """Rules find `model`, `user` and `metadata` where they do for a chat sent to the router."""
    found = {
        "model": chat.model,
        "user": chat.user,
        "metadata": chat.metadata,
        "user_id": chat.user or chat.safety_identifier,
        "session_id": chat.session_id or (chat.metadata or {}).get("session_id"),
    }
    return {name: value for name, value in found.items() if value} | (chat.context or {})
