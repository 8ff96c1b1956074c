"""Gemini's generateContent, and the runs of Google's Agent Development Kit."""

from typing import Any

from router_model.schema.dialects.fields import Fields, fields_of, first_of, picked


def request(body: Fields) -> Fields | None:
    contents = first_of(body, "contents", "newMessage", "new_message")
    if contents is None:
        return None
    context = picked(body, "model") | ({"metadata": body["labels"]} if "labels" in body else {})
    return {
        "messages": _as_messages(contents),
        "context": context,
        "session_id": body.get("sessionId"),
    }


def _as_messages(contents: Any) -> Any:
    """The API takes one item for a list of them, and its client takes bare parts as well."""
    items = contents if isinstance(contents, list) else [contents]
    if items and not fields_of(items[0]).keys() & {"parts", "role"}:
        return [{"role": "user", "content": items}]
    return items


def message(fields: Fields) -> tuple[Any, Any] | None:
    """A message with no role is the user's."""
    if (parts := fields.get("parts")) is None or fields.get("content"):
        return None
    return fields.get("role") or "user", [parts] if fields_of(parts) else parts


def part(fields: Fields) -> Fields | None:
    return {"type": "thought"} if fields.get("thought") is True else None
