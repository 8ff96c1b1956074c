"""JSON that is too large to hold in memory: its syntax is checked, and one field is taken out.

ijson keeps each string whole, in twice its size, and a large output is often one string.
"""

import codecs
import re
from collections.abc import Callable

_MAX_DEPTH = 200
_MAX_PENDING = 1 << 13  # room for the open containers, or for one long number

_BODY = rb'(?:[^"\\\x00-\x1f]++|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*+'
_STRING = re.compile(b'"%b"' % _BODY)
_UP_TO_AN_OPEN_STRING = re.compile(b'(?:[^"]++|"%b")*+' % _BODY)
_OPEN_STRING = re.compile(rb'"%b((?:\\(?:u[0-9a-fA-F]{0,3})?)?)' % _BODY)
_SCALAR = re.compile(rb"-?+(?:0|[1-9]\d*+)(?:\.\d++)?+(?:[eE][-+]?\d++)?+|true|false|null")
_SCALAR_BYTES = b"0123456789+-.Eaeflnrstu"
_CLOSED = re.compile(rb'\[(?:[0"](?:,[0"])*+)?\]|\{(?:":[0"](?:,":[0"])*+)?\}')
_EARLIER_ITEMS = re.compile(rb'(\[[0"],)(?:[0"],)++|(\{":[0"],)(?:":[0"],)++')
_MAX_REST = 1 << 20
_INSIDE_STRING = re.compile(rb'(?:[^"\\]++|\\.)*+', re.DOTALL)
_TOP_LEVEL = re.compile(rb'[^"{}\[\]:,]*+')
_NESTED = re.compile(rb'(?:[^"{}\[\]]++|"(?:[^"\\]++|\\.)*+")*+', re.DOTALL)


class JsonChecker:
    """The text is reduced as it comes, and valid JSON ends as one value.

    A string becomes a quote, and any other value that is complete becomes a zero. So only the
    open containers are held, and regular expressions do the work for each byte.
    """

    def __init__(self) -> None:
        self._decoder = codecs.getincrementaldecoder("utf-8")()
        self._outline = self._unfinished = b""

    def feed(self, chunk: bytes) -> None:
        """Raises `ValueError`, here or at the end, if the text is not JSON."""
        self._decoder.decode(chunk)
        data = self._unfinished + chunk
        end = _UP_TO_AN_OPEN_STRING.match(data).end()  # type: ignore[union-attr]
        if end == len(data):
            end = len(data.rstrip(_SCALAR_BYTES))
            self._unfinished = data[end:]
        elif string := _OPEN_STRING.fullmatch(data, end):
            self._unfinished = b'"' + string[1]
        else:
            raise ValueError("a string is malformed")
        tokens = _SCALAR.sub(b"0", _STRING.sub(b'"', data[:end])).translate(None, b" \t\n\r")
        self._outline = _reduced(self._outline + tokens)
        if len(self._outline) + len(self._unfinished) > _MAX_PENDING:
            raise ValueError("it is not JSON")

    def close(self) -> None:
        self.feed(b" ")
        if self._unfinished or self._outline not in (b"0", b'"'):
            raise ValueError("it is not JSON")


def _reduced(outline: bytes) -> bytes:
    for _ in range(_MAX_DEPTH + 1):
        outline, closed = _CLOSED.subn(b"0", outline)
        if not closed:
            return _EARLIER_ITEMS.sub(rb"\1\2", outline)
    raise ValueError("it nests too deep")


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
