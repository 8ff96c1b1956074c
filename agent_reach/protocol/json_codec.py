"""JSON on the wire. What `decode_json` reads can be written out again, as valid JSON."""

import re
from typing import Any

from pydantic_core import PydanticSerializationError, from_json, to_json

from agent_reach.protocol.errors import ReachError

_HIGH, _LOW = rb"[dD][89abAB][0-9a-fA-F]{2}", rb"[dD][c-fC-F][0-9a-fA-F]{2}"
_LONE_SURROGATE = re.compile(rb"\\u(?:%b(?!\\u%b)|(?<!\\u%b\\u)%b)" % (_HIGH, _LOW, _HIGH, _LOW))


class InvalidJson(ReachError, ValueError):
    def __init__(self, message: str) -> None:
        super().__init__("INVALID_ENVELOPE", message)


def decode_json(data: bytes | bytearray | str) -> Any:
    """Rejects NaN, numbers too large for a float, and more than 200 levels.

    Half a surrogate pair, as JavaScript's `slice` leaves of an emoji, is read as U+FFFD.
    """
    try:
        value = parse_json(data)
    except ValueError as error:
        raise InvalidJson(f"The body is not valid JSON: {error}.") from None
    if has_infinity(value):
        raise InvalidJson("The body has a number that is out of range.")
    return value


def has_infinity(value: Any) -> bool:
    """To write the value is far quicker than to walk it in Python."""
    return b"Infinity" in (written := to_json(value)) and written != encode_json(value)


def parse_json(data: bytes | bytearray | str) -> Any:
    """Unlike `decode_json`, it reads 1e999 as infinity, and raises `ValueError`."""
    try:
        return from_json(data, allow_inf_nan=False)
    except ValueError as error:
        if "hex escape" not in str(error):
            raise
    # With escaped backslashes spelt another way, each backslash that is left starts an escape.
    escaped = (data.encode() if isinstance(data, str) else data).replace(rb"\\", rb"\u005c")
    return from_json(_LONE_SURROGATE.sub("\ufffd".encode(), escaped), allow_inf_nan=False)


def encode_json(value: Any) -> bytes:
    """NaN and infinity are written as null, and half a surrogate pair as U+FFFD."""
    try:
        return to_json(value, inf_nan_mode="null")
    except (PydanticSerializationError, UnicodeEncodeError):
        return to_json(_well_formed(value), inf_nan_mode="null")


def _well_formed(value: Any) -> Any:
    if isinstance(value, str):
        return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if isinstance(value, dict):
        return {_well_formed(key): _well_formed(item) for key, item in value.items()}
    return list(map(_well_formed, value)) if isinstance(value, list | tuple) else value
