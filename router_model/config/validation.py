"""Checking a file's values with pydantic, with errors that name the line."""

from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any, TypeVar

import pydantic

from router_model.config.document import Node
from router_model.text.normalisation import fold_width

_Valid = TypeVar("_Valid")

_adapter: Any = cache(pydantic.TypeAdapter)
_MESSAGES = {
    "string_type": '"{key}" must be a piece of text. Put quotes around one that holds ": ".',
    "string_too_short": '"{key}" must be a piece of text, and not empty.',
    "model_type": 'each entry of "{key}" must be made of "key: value" lines.',
}


def _listed(value: Any) -> list[Any]:
    items = value if isinstance(value, list | tuple) else [value]
    return ["" if item is None else item for item in items]


ONE_OR_MANY = pydantic.BeforeValidator(_listed)
Name = Annotated[str, pydantic.StringConstraints(strip_whitespace=True, min_length=1)]


def expecting(what: str) -> pydantic.WrapValidator:
    """Make a validator that says in the user's terms what a number or a flag must be."""

    def check(value: Any, handler: Any, info: pydantic.ValidationInfo) -> Any:
        try:
            return handler(fold_width(value).strip() if isinstance(value, str) else value)
        except pydantic.ValidationError:
            raise ValueError(f'{info.field_name} must be {what}, not "{value}".') from None

    return pydantic.WrapValidator(check)


def validate(kind: type[_Valid], node: Node, messages: Mapping[str, str]) -> _Valid:
    """`messages` words pydantic's types of error. A validator's own message stands as it is."""
    try:
        valid: _Valid = _adapter(kind).validate_python(node.plain(keep_empty=False))
    except pydantic.ValidationError as error:
        fault = error.errors()[0]
        key = next((step for step in fault["loc"][::-1] if isinstance(step, str)), node.key)
        message = {**_MESSAGES, **messages}.get(fault["type"], "").format(key=key)
        culprit = node.descendant([*fault["loc"], fault.get("ctx", {}).get("key", "")])
        raise culprit.error(message or fault["msg"].removeprefix("Value error, ")) from None
    return valid
