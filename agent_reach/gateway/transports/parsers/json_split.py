"""A streaming parser that takes one field out of a JSON object too large to hold in memory."""

import re
from collections.abc import Callable

_MAX_REST = 1 << 20
_INSIDE_STRING = re.compile(rb'(?:[^"\\]++|\\.)*+', re.DOTALL)
_TOP_LEVEL = re.compile(rb'[^"{}\[\]:,]*+')
_NESTED = re.compile(rb'(?:[^"{}\[\]]++|"(?:[^"\\]++|\\.)*+")*+', re.DOTALL)


class FieldSplitter:
    """The value of a top-level field goes to `write` as it arrives, and `rest` has null for it.

    Of that value, only the quotes and the depth of brackets are checked.
    """

    def __init__(self, name: str, write: Callable[[bytes], object]) -> None:
        self.rest = bytearray()
        self.size = 0
        self._key, self._write = f'"{name}"'.encode(), write
        self._depth = 0
        self._in_string = self._in_field = False
        self._carry = b""  # a backslash at the end of a chunk

    def feed(self, chunk: bytes) -> None:
        data, start, position = self._carry + chunk, 0, 0
        while True:
            plain = (
                _INSIDE_STRING if self._in_string else _NESTED if self._depth > 1 else _TOP_LEVEL
            )
            position = plain.match(data, position).end()  # type: ignore[union-attr]
            mark = data[position : position + 1]
            if not mark or mark == b"\\":
                break
            if self._depth == 1 and not self._in_string and mark in b":,}":
                self._emit(data[start:position])
                start = position
                self._in_field = (
                    mark == b":" and self.rest.rstrip().endswith(self._key) and self._is_key()
                )
                if self._in_field:
                    if self.size:
                        raise ValueError("the field occurs twice")
                    self.rest += b":null"
                    start += 1
            if mark == b'"':
                self._in_string = not self._in_string
            self._depth += (mark in b"{[") - (mark in b"}]")
            position += 1
        self._emit(data[start:position])
        self._carry = data[position:]

    def _is_key(self) -> bool:
        """The match must be a whole key, and not the end of a longer one that holds a quote."""
        return not self.rest.rstrip().removesuffix(self._key).endswith(b"\\")

    def _emit(self, data: bytes) -> None:
        if self._in_field:
            self._write(data)
            self.size += len(data)
            return
        self.rest += data
        if len(self.rest) > _MAX_REST:
            raise ValueError("too much stands outside the field")
