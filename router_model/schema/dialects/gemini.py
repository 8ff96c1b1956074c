"""Gemini's generateContent and Interactions, and the runs of Google's Agent Development Kit."""

from typing import Any

from router_model.schema.dialects.fields import Fields, fields_of, first_of, picked

_STEPS = {"user_input": "user", "model_output": "assistant"}
_BARE_CONTENT = ("text", "image", "audio", "video", "document")


def request(body: Fields) -> Fields | None:
    contents = first_of(body, "contents", "newMessage", "new_message")
    if contents is None and not _is_bare_content(contents := body.get("input")):
        return None
    context = picked(body, "model", "previous_interaction_id")
    context |= {"metadata": body["labels"]} if "labels" in body else {}
    return {
        "messages": _as_messages(contents),
        "context": context,
        "session_id": body.get("sessionId"),
    }


def _is_bare_content(given: Any) -> bool:
    """An interaction's `input` may be one turn's parts. Otherwise it has the form of Responses."""
    first = given[0] if isinstance(given, list) and given else given
    return fields_of(first).get("type") in _BARE_CONTENT


def _as_messages(contents: Any) -> Any:
    """The API takes one item for a list of them, and its client takes bare parts as well."""
    items = contents if isinstance(contents, list) else [contents]
    if items and not fields_of(items[0]).keys() & {"parts", "role"}:
        return [{"role": "user", "content": items}]
    return items


def message(fields: Fields) -> tuple[Any, Any] | None:
    """A message with no role is the user's."""
    if isinstance(kind := fields.get("type"), str) and kind in _STEPS:
        return _STEPS[kind], fields.get("content")
    if (parts := fields.get("parts")) is None or fields.get("content"):
        return None
    return fields.get("role") or "user", [parts] if fields_of(parts) else parts


def part(fields: Fields) -> Fields | None:
    return {"type": "thought"} if fields.get("thought") is True else None
