"""Finding a request, a label or any field inside whatever a traced function was given."""

from collections.abc import Sequence
from typing import Any

from training.data.readers import columns
from training.data.readers.records import decoded

ABSENT = object()

_MAX_DEPTH = 8
_TOOL_ROLES = ("tool", "function", "function_call", "function_call_output")
_ROLES = ("user", "human", "assistant", "ai", "system", *_TOOL_ROLES)
_WRAPPERS = ("inputs", "kwargs", "args", "body", "data", "payload")


def mapping(value: Any) -> dict[str, Any]:
    """Return an object's values by column name, and nothing for any other value."""
    value = decoded(value)
    return {columns.column_name(k): v for k, v in value.items()} if isinstance(value, dict) else {}


def objects(value: Any) -> list[dict[str, Any]]:
    value = decoded(value)
    return [found for item in value if (found := mapping(item))] if isinstance(value, list) else []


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


def first_text(places: Sequence[Any], names: Sequence[str]) -> str | None:
    """Return the first plain value under one of these names, in the first place that has one."""
    values = (fields.get(name) for fields in map(mapping, places) for name in names)
    return next((str(v) for v in values if isinstance(v, str | int) and v != ""), None)


def request_in(given: Any) -> dict[str, Any]:
    """Return `text` or `messages`. A string in which no request is found stays the text."""
    return _request(given, 0) or {"text": given if isinstance(given, str) else None}


def _request(value: Any, depth: int) -> dict[str, Any] | None:
    value = decoded(value)
    if depth > _MAX_DEPTH or not value:
        return None
    if isinstance(value, str):
        return {"text": value}
    if isinstance(value, list):
        if all(messages := [_message(item) for item in value]):
            return {"messages": messages}
        inside = value
    else:
        fields = mapping(value)
        names = (*columns.MESSAGES, *columns.TEXT, *_WRAPPERS)
        inside = [fields[name] for name in names if name in fields]
        if len(fields) == 1:
            inside = list(fields.values())
    return next(filter(None, (_request(item, depth + 1) for item in inside)), None)


def _message(item: Any) -> dict[str, Any] | None:
    """Read a message in OpenAI's form, in either of LangChain's, or as a (role, text) pair."""
    if isinstance(item, list) and len(item) == 2 and item[0] in _ROLES:
        return {"role": item[0], "content": item[1]}
    if not isinstance(item, dict):
        return None
    fields = item
    if "lc" in item and isinstance(item.get("id"), list) and item["id"]:
        kind = str(item["id"][-1]).lower().partition("message")[0]
        fields = {"type": kind} | mapping(item.get("kwargs"))
    role = fields.get("role") or fields.get("type")
    if not (fields.get("role") or role in _ROLES):
        return None
    return {"role": role, "content": fields.get("content")}
