"""A check that text is JSON, for text that is too large to hold in memory."""

import codecs
import re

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
