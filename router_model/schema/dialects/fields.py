"""Looking into a body whose shape is not known yet."""

from collections.abc import Mapping
from typing import Any

Fields = Mapping[str, Any]


def fields_of(value: Any) -> Fields:
    """Return the fields of a mapping or of a client library's object, and none for other values."""
    if type(value) is dict or isinstance(value, Mapping):
        return value
    found: Fields = getattr(value, "__dict__", {})
    return found


def picked(fields: Fields, *names: str) -> dict[str, Any]:
    return {name: fields[name] for name in names if name in fields}


def first_of(fields: Fields, *names: str) -> Any:
    """Return the first of these fields that is set. Protocol buffers allow two spellings."""
    for name in names:
        if (value := fields.get(name)) is not None:
            return value
    return None


def text_part(text: Any) -> Fields:
    return {"type": "text", "text": text}
