"""The fields of a request's context that a model reads, such as the tenant."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from router_model.text.normalisation import normalise

# Pairs of a field's dotted path and its value, in the order of the model's fields.
ContextValues = tuple[tuple[str, str], ...]


def context_values(context: Mapping[str, Any] | None, fields: Iterable[str]) -> ContextValues:
    """Return each field that has one plain value, folded as texts are."""
    values = ((field, _value_at(context, field)) for field in fields)
    return tuple((field, value) for field, value in values if value)


def _value_at(value: Any, path: str) -> str:
    if isinstance(value, Mapping) and path in value:  # a column's name may hold dots
        value = value[path]
    else:
        for key in path.split("."):
            value = value.get(key) if isinstance(value, Mapping) else None
    text = normalise(str(value)) if isinstance(value, str | int | float) else ""
    return re.sub(r"^(-?\d+)\.0+$", r"\1", text)  # a spreadsheet may store 7 as 7.0
