"""Finding a request or any field inside whatever a traced function was given."""

import re
from collections.abc import Sequence
from typing import Any

from router_model.schema import request as schema
from router_model.schema.dialects import translate_message
from training.data.readers import columns
from training.data.readers.records import decoded, is_raw_json

ABSENT = object()

_MAX_DEPTH = 8
_WRAPPERS = ("inputs", "kwargs", "args", "body", "data", "payload", "newmessage")
_ID = re.compile(r"(?:\b|_)(?i:id)$|I[dD]$")


def mapping(value: Any) -> dict[str, Any]:
    """Return an object's values by column name, and nothing for any other value."""
    if not isinstance(value := decoded(value), dict):
        return {}
    return {columns.column_name(str(key)): item for key, item in value.items()}


def items(value: Any) -> list[Any]:
    return value if isinstance(value := decoded(value), list) else []


def objects(value: Any) -> list[dict[str, Any]]:
    return [found for item in items(value) if (found := mapping(item))]


def at_path(value: Any, path: str) -> Any:
    """Follow a path such as `a.b.0.c`, also through JSON in a string. A key may hold dots."""
    steps = path.split(".")
    while steps:
        value = decoded(value)
        if isinstance(value, list):
            try:
                value = value[int(steps.pop(0))]
            except (ValueError, IndexError):
                return ABSENT
            continue
        fields = mapping(value)
        keys = {n: columns.column_name(".".join(steps[:n])) for n in range(1, len(steps) + 1)}
        taken = max((n for n, key in keys.items() if key in fields), default=0)
        if not taken:
            return ABSENT
        value, steps = fields[keys[taken]], steps[taken:]
    return value


def first_text(places: Sequence[Any], *names: str) -> str | None:
    """Return the first plain value under one of these names, in the first place that has one."""
    spellings = [one for name in names for one in (name, name.replace("_", ""))]  # or in camelCase
    values = (fields.get(name) for fields in map(mapping, places) for name in spellings)
    return next((str(v) for v in values if isinstance(v, str | int) and v != ""), None)


def request_in(value: Any, depth: int = 0) -> dict[str, Any]:
    """Return `text` or `messages`, with any session and user, or else nothing."""
    value = decoded(value)
    if depth > _MAX_DEPTH or not value:
        return {}
    if not isinstance(value, list | dict):
        return {"text": value} if isinstance(value, str) and not is_raw_json(value) else {}
    if request := schema.request_in(value):
        session = request.model_dump(include={"session_id", "user_id"}, exclude_none=True)
        if not request.messages:
            return (found := request_in(request.text, depth + 1)) and found | session
        return {"messages": schema.messages_of(request.turns())} | session
    if (message := translate_message(value)) and message[1] is not None:
        return {}  # a system prompt, an answer or a tool's result
    inside = _arguments(value) if isinstance(value, dict) else filter(_may_hold_request, value)
    return next(filter(None, (request_in(item, depth + 1) for item in inside)), {})


def requests_in(value: Any) -> list[dict[str, Any]]:
    """A list of texts holds a request in each, and a list of messages or of their parts, one."""
    listed = items(value)
    if not listed or any(isinstance(one, list) or translate_message(one) for one in listed):
        listed = [value]
    return [request_in(one) or {"text": one if isinstance(one, str) else None} for one in listed]


def _may_hold_request(item: Any) -> bool:
    """A call to a tool, like any item of a conversation, has a type. So has a part with text."""
    return translate_message(item) is None or "text" in item


def _arguments(given: dict[Any, Any]) -> list[Any]:
    """Return the values that may hold the request, the likeliest first."""
    if len(given) == 1:
        return [value for name, value in given.items() if not _ID.search(str(name))]
    fields = mapping(given)
    if isinstance(fields.get("text"), dict):  # the settings of OpenAI's Responses
        del fields["text"]
    names = (*columns.MESSAGES, *columns.TEXT, *_WRAPPERS)
    return [fields[name] for name in names if name in fields]
