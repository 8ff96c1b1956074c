"""The bodies that gateways receive, as routing requests."""

import json
from collections.abc import Mapping
from typing import Any

from router_model import RequestError, RouteRequest
from router_model.text.normalisation import well_formed

Body = Mapping[str, Any] | RouteRequest | bytes | str


def decode_json(data: bytes | bytearray | str) -> Any:
    try:
        return json.loads(data)
    except (ValueError, RecursionError):
        raise RequestError("the body is not valid JSON, or is nested too deeply") from None


def read_body(body: Body) -> tuple[RouteRequest, str | None]:
    """The request, and the trace id if the body has one.

    `body` is that of `/route`, OpenAI's chat or Responses API, Anthropic's messages, an A2A message
    or an Agent-Reach envelope. Each may have `current_agent` at its top level.
    """
    if isinstance(body, RouteRequest):
        return body, None
    fields = decode_json(body) if isinstance(body, bytes | str) else body
    if not isinstance(fields, Mapping):
        raise RequestError("the body must be a JSON object")
    trace_id, current_agent = fields.get("trace_id"), fields.get("current_agent")
    if fields.keys() & {"text", "messages"}:
        fields = _from_chat(fields) if "model" in fields else fields
    elif isinstance(fields.get("task"), Mapping):
        fields = _from_envelope(fields["task"])
    elif message := _a2a_message(fields):
        fields = _from_a2a(message)
    elif "input" in fields:
        fields = _from_chat({**fields, **_responses_input(fields["input"])})
    request = RouteRequest.parse({**fields, "current_agent": current_agent})
    return request, trace_id if isinstance(trace_id, str) else None


def named_target(fields: Mapping[str, Any]) -> str | None:
    """The agent that the client asks for, as an envelope does."""
    target = _mapping(fields.get("route")).get("target_agent")
    return well_formed(target) if isinstance(target, str) and target else None


def continues_a2a_task(fields: Mapping[str, Any]) -> bool:
    return bool(_a2a_message(fields).get("taskId"))


def _from_chat(chat: Mapping[str, Any]) -> dict[str, Any]:
    # Fields are picked by name, since a chat request's own top_k is a sampling setting.
    context = {key: chat[key] for key in ("model", "user", "metadata") if key in chat}
    return {
        "messages": chat.get("messages"),
        "text": chat.get("text"),
        "context": context | _mapping(chat.get("context")),
    }


def _responses_input(input_field: Any) -> dict[str, Any]:
    """Tool calls and their outputs are items with no role."""
    if isinstance(input_field, list):
        return {"messages": [item for item in input_field if "role" in _mapping(item)]}
    return {"text": input_field}


def _a2a_message(fields: Mapping[str, Any]) -> dict[str, Any]:
    """The message is inside a JSON-RPC call, or bare as the REST binding sends it."""
    message = _mapping((_mapping(fields.get("params")) or fields).get("message"))
    return message if isinstance(message.get("parts"), list) else {}


def _from_a2a(message: Mapping[str, Any]) -> dict[str, Any]:
    texts = [_mapping(part).get("text") for part in message["parts"]]
    session_id = message.get("contextId")
    return {
        "text": "\n\n".join(text for text in texts if isinstance(text, str)),
        "context": {
            key: message[key] for key in ("taskId", "contextId", "metadata") if key in message
        },
        "session_id": session_id if isinstance(session_id, str) else None,
    }


def _from_envelope(task: Mapping[str, Any]) -> dict[str, Any]:
    input_field = task.get("input")
    content = {"text": input_field} if isinstance(input_field, str) else _mapping(input_field)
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
