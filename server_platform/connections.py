"""The limits that hold before a route sees a request, and after it has answered.

uvicorn waits for a client for ever, and takes headers, chunks and pipelined requests without end.
"""

import asyncio

from fastapi import Request
from pydantic_core import to_json
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from server_platform.errors import ApiError

MAX_SILENCE_S = 10.0
MIN_BYTES_PER_S = 1 << 14
MAX_UNREAD_S = 30.0
MAX_HEAD_BYTES = 1 << 16
MAX_HEADERS = 256
MAX_PIPELINED = 256
MAX_DRAINED = 256 << 20  # of a body that has had its answer

_GONE = "client_gone"
_TICK_S = 2.0
_MAX_FRAMING_BYTES = 1 << 18  # of a chunked body, besides a share of the body itself
_FRAMING_SHARE = 16

_TOO_SLOW = (
    408,
    "request_timeout",
    f"A request may pause for {MAX_SILENCE_S:.0f} s, and must come at "
    f"{MIN_BYTES_PER_S >> 10} KB a second or more.",
)
_HEAD_TOO_LARGE = (
    431,
    "headers_too_large",
    f"A request may have {MAX_HEADERS} headers, of {MAX_HEAD_BYTES:,} bytes in all.",
)
_TOO_MANY_CHUNKS = 413, "body_too_large", "The body has too many chunks. Send larger ones."


def is_gone(request: Request) -> bool:
    """Starlette's `is_disconnected` takes as long as an easy decision."""
    return _GONE in request.scope


class LimitedHttpProtocol(HttpToolsProtocol):
    """Time is counted in ticks of one timer, so a busy server's delay is not charged to clients."""

    _patience_s = MAX_SILENCE_S
    _allowance = MAX_HEAD_BYTES  # of bytes that are not body
    _in_head = True
    _drained = _unsent = 0
    _unread_s = 0.0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._timer = self.loop.call_later(_TICK_S, self._tick)

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        if self.cycle:
            self.cycle.scope[_GONE] = True  # type: ignore[literal-required]
        super().connection_lost(exc)

    def handle_websocket_upgrade(self) -> None:
        self._timer.cancel()
        super().handle_websocket_upgrade()

    def data_received(self, data: bytes) -> None:
        self._allowance -= len(data)
        super().data_received(data)
        if self._allowance < 0 or len(self.headers or ()) > MAX_HEADERS:
            self._refuse(*(_HEAD_TOO_LARGE if self._in_head else _TOO_MANY_CHUNKS))

    def on_headers_complete(self) -> None:
        if len(self.headers) > MAX_HEADERS or (self._allowance < 0 and self._head_is_too_long()):
            self._refuse(*_HEAD_TOO_LARGE)
        elif len(self.pipeline) >= MAX_PIPELINED:
            self.transport.abort()
        if self.transport.is_closing():
            raise ValueError  # this stops the parser
        self._in_head, self._patience_s = False, MAX_SILENCE_S
        self._allowance += _MAX_FRAMING_BYTES
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        size = len(body)
        self._allowance += size + size // _FRAMING_SHARE
        super().on_body(body)
        if self.cycle and self.cycle.response_complete:
            self._drained += size
        if self._drained <= MAX_DRAINED:
            self._patience_s = min(MAX_SILENCE_S, self._patience_s + size / MIN_BYTES_PER_S)

    def on_message_complete(self) -> None:
        self._in_head, self._allowance = True, MAX_HEAD_BYTES
        self._patience_s, self._drained = MAX_SILENCE_S, 0
        super().on_message_complete()
        if not self.pipeline:
            # A large last chunk pauses reading, and then a client that leaves would not be seen.
            self.flow.resume_reading()

    def resume_writing(self) -> None:
        self._unread_s = 0.0
        super().resume_writing()

    def send_400_response(self, msg: str) -> None:
        if not self.transport.is_closing():
            super().send_400_response(msg)

    def _head_is_too_long(self) -> bool:
        size = len(self.url) + sum(len(name) + len(value) for name, value in self.headers)
        return size > MAX_HEAD_BYTES

    def _tick(self) -> None:
        self._timer = self.loop.call_later(_TICK_S, self._tick)
        unsent = self.transport.get_write_buffer_size()
        self._unread_s = self._unread_s + _TICK_S if 0 < unsent == self._unsent else 0.0
        self._unsent = unsent
        if self._unread_s >= MAX_UNREAD_S:
            self.transport.abort()
        elif not unsent and self._waits_for_client():
            self._patience_s -= _TICK_S
            if self._patience_s < 0:
                self._refuse(*_TOO_SLOW)

    def _waits_for_client(self) -> bool:
        if (cycle := self.cycle) is None or cycle.response_complete:
            return True
        return cycle.more_body and not (self.flow.read_paused or cycle.waiting_for_100_continue)

    def _refuse(self, status: int, code: str, message: str) -> None:
        """Close the connection, with an answer if a request has begun and is the next in line."""
        if self.transport.is_closing():
            return
        cycle = self.cycle
        if self._in_head:
            is_new = self.scope is not None and not (cycle and cycle.scope is self.scope)
            may_answer = is_new and (cycle is None or cycle.response_complete)
        else:
            may_answer = not (cycle is None or cycle.response_started or self.pipeline)
        if cycle and not cycle.response_complete:
            cycle.disconnected = True
            cycle.scope["refusal"] = ApiError(status, code, message)  # type: ignore[typeddict-unknown-key]
        if may_answer:
            body = to_json({"error": {"code": code, "message": message}})
            head = b"content-type: application/json\r\ncontent-length: %d\r\nconnection: close\r\n"
            self.transport.write(STATUS_LINE[status] + head % len(body) + b"\r\n" + body)
        self.transport.close()
