"""The bodies that gateways receive, as routing requests."""

import json
from collections.abc import Mapping
from typing import Any

from router_model import RequestError, RouteRequest

Body = Mapping[str, Any] | RouteRequest | bytes | str


def decode_json(data: bytes | bytearray | str) -> Any:
    try:
        return json.loads(data)
    except (ValueError, RecursionError):
        raise RequestError("the body is not valid JSON, or is nested too deeply") from None


def read_body(body: Body) -> tuple[RouteRequest, str | None]:
    """The request, and the trace id if the body has one.

    `body` is a `/route` body, an OpenAI chat request or an Agent-Reach envelope.
    """
    if isinstance(body, RouteRequest):
        return body, None
    fields = decode_json(body) if isinstance(body, bytes | str) else body
    if not isinstance(fields, Mapping):
        raise RequestError("the body must be a JSON object")
    trace_id = fields.get("trace_id")
    if isinstance(fields.get("task"), Mapping) and not {"text", "messages"} & fields.keys():
        fields = _from_envelope(fields["task"])
    elif "model" in fields:
        fields = _from_chat(fields)
    return RouteRequest.parse(fields), trace_id if isinstance(trace_id, str) else None


def _from_chat(chat: Mapping[str, Any]) -> dict[str, Any]:
    # Taken by name: a chat request's own top_k is a sampling setting, not ours.
    context = {key: chat[key] for key in ("model", "user", "metadata") if key in chat}
    return {
        "messages": chat.get("messages"),
        "text": chat.get("text"),
        "context": context | _mapping(chat.get("context")),
    }


def _from_envelope(task: Mapping[str, Any]) -> dict[str, Any]:
    given = task.get("input")
    content = {"text": given} if isinstance(given, str) else _mapping(given)
    context = _mapping(task.get("context"))
    session_id = context.get("session_id")
    # Rules may test structured input, but the conversation need not travel twice.
    structured = {key: value for key, value in content.items() if key not in ("text", "messages")}
    return {
        "text": content.get("text") or "",  # a task with no words is for the rules to decide
        "messages": content.get("messages"),
        "context": context | {"task": {**task, "input": structured}},
        "session_id": None if session_id is None else str(session_id),
    }


def _mapping(value: Any) -> dict[str, Any]:
    return dict(value) if isinstance(value, Mapping) else {}
