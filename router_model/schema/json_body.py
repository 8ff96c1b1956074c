"""JSON from outside, decoded within limits on the time and memory that it may cost."""

import json
import zlib
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from router_model.errors import RequestError

# A value of three bytes, such as `{},`, takes some seventy once it is decoded.
MAX_VALUES = 500_000
MAX_DEPTH = 200

_GZIP = b"\x1f\x8b"


def decode_json(data: bytes | bytearray | str) -> Any:
    """Raises `RequestError`, and does so before decoding if there are too many values."""
    try:
        if not isinstance(data, str):
            data = data.decode(json.detect_encoding(data), "surrogatepass")
        if len(data) <= MAX_VALUES or not has_too_many_values(data):
            return json.loads(data)
    except (ValueError, RecursionError):
        raise RequestError("the body is not valid JSON, or is nested too deeply") from None
    raise RequestError(f"the body holds more than {MAX_VALUES:,} JSON values")


def inflated_size(data: bytes | bytearray) -> int:
    """Return the length of `inflated(data)`. A gzip file states it in its last four bytes."""
    return int.from_bytes(data[-4:], "little") if data.startswith(_GZIP) else len(data)


def inflated(data: bytes | bytearray, limit: int) -> bytes | bytearray:
    """Unpack a gzip body, which is known by its first bytes since proxies drop headers."""
    if not data.startswith(_GZIP):
        return data
    if (size := inflated_size(data)) > limit:
        raise RequestError(f"the body unpacks to more than {limit:,} bytes")
    unpacker = zlib.decompressobj(wbits=31)
    with suppress(zlib.error):
        unpacked = unpacker.decompress(data, size + 1)  # a false size buys no more work
        if unpacker.eof and not unpacker.unused_data:
            return unpacked
    raise RequestError("the body is not valid gzip")


def has_too_many_values(text: str) -> bool:
    """Each value follows a comma or an opening bracket. Those inside strings do not count."""
    if _separators(text) <= MAX_VALUES:
        return False
    unescaped = text.replace("\\\\", "").replace('\\"', "")
    if unescaped.count('"') > 4 * MAX_VALUES:  # a value and its key have four at most
        return True
    return _separators("".join(unescaped.split('"')[::2])) > MAX_VALUES


def _separators(text: str) -> int:
    return sum(map(text.count, ",[{"))


def check_nesting(value: Any) -> Any:
    """Refuse what later steps could not walk or encode, such as an object that holds itself."""
    level, count = [value], 0
    for _ in range(MAX_DEPTH + 1):
        below: list[Any] = []
        for item in level:
            if isinstance(item, dict):
                below += item.values()
            elif isinstance(item, list | tuple):
                below += item
            elif not isinstance(item, str | int | float) and isinstance(item, Mapping):
                below += item.values()
            if count + len(below) > MAX_VALUES:
                raise ValueError(f"holds more than {MAX_VALUES:,} values")
        if not below:
            return value
        level, count = below, count + len(below)
    raise ValueError(f"is nested more than {MAX_DEPTH} deep")
