"""LangChain's messages, as objects, dicts or pairs, and the inputs of its servers."""

from typing import Any

from router_model.schema.dialects.fields import Fields, fields_of, picked

_ROLES = {
    **dict.fromkeys(("human", "user"), "user"),
    **dict.fromkeys(("ai", "assistant"), "assistant"),
    **{role: role for role in ("system", "developer", "tool", "function", "chat")},
}


def request(body: Fields) -> Fields | None:
    """LangServe and LangGraph's server wrap a graph's state in `input`."""
    if "messages" not in (state := fields_of(body.get("input"))):
        return None
    settings = fields_of(fields_of(body.get("config")).get("configurable"))
    return {
        "messages": _coerced(state["messages"]),
        "context": picked(body, "metadata"),
        "session_id": settings.get("thread_id"),
    }


def _coerced(messages: Any) -> list[Any]:
    """A graph takes one message for a list of them, and a string for a person's message."""
    listed = messages if isinstance(messages, list) else [messages]
    return [("human", one) if isinstance(one, str) else one for one in listed]


def message(fields: Fields) -> tuple[Any, Any] | None:
    kind, path = fields.get("type"), fields.get("id")
    if isinstance(path, list) and path:  # `dumpd` names the class, and nests its arguments
        kind, fields = path[-1], fields_of(fields.get("kwargs"))
    elif "content" not in fields and "data" in fields:  # as `messages_to_dict` leaves it
        fields = fields_of(fields["data"])
    role = _role(kind)
    return (fields.get("role") or role, fields.get("content")) if role else None


def pair(value: Any) -> tuple[str, Any] | None:
    """Read `("human", "words")`, which is a list once it has been JSON."""
    is_pair = isinstance(value, list | tuple) and len(value) == 2
    return (role, value[1]) if is_pair and (role := _role(value[0])) else None


def unbatched(messages: Any) -> Any:
    """A chat model's callbacks and traces hold a batch of one conversation."""
    is_batch = isinstance(messages, list) and len(messages) == 1 and isinstance(messages[0], list)
    return messages[0] if is_batch and messages[0] and not pair(messages[0]) else messages


def _role(kind: Any) -> str | None:
    """`kind` is a type such as `human`, or a class such as `AIMessageChunk`."""
    if not isinstance(kind, str):
        return None
    return _ROLES.get(kind.lower().removesuffix("chunk").removesuffix("message"))
