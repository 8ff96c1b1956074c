"""What a WebSocket's peer can make the server hold, below the level of whole messages."""

import asyncio
from typing import Any

from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol

from agent_reach.protocol.frames import MAX_FRAME_BYTES

CLOSE_TIMEOUT_S = 1

_MAX_ARRIVING_BYTES = 128 * MAX_FRAME_BYTES
_UNCOUNTED_BYTES = 16 * 1024  # for each connection
_FRAGMENT_BYTES = 64  # that even an empty one takes


class _Arriving:
    """The unfinished messages of all connections. One that stalls becomes the oldest."""

    def __init__(self) -> None:
        self._sizes: dict[_Protocol, int] = {}
        self._total = 0

    def hold(self, peer: "_Protocol", size: int) -> None:
        self._total += size - self._sizes.get(peer, 0)
        self._sizes[peer] = size
        while self._total > _MAX_ARRIVING_BYTES:
            oldest = next(iter(self._sizes))
            oldest.transport.abort()
            oldest.drop_unfinished()

    def release(self, peer: "_Protocol") -> None:
        self._total -= self._sizes.pop(peer, 0)


class _Protocol(WebSocketsSansIOProtocol):
    _arriving = _Arriving()
    _received = 0  # bytes of the unfinished message

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        unparsed = len(self.conn.reader.buffer)
        self._received = self._received + len(data) if self.frames else unparsed
        if (size := self._received + _FRAGMENT_BYTES * len(self.frames)) > _UNCOUNTED_BYTES:
            self._arriving.hold(self, size)

    def send_receive_event_to_app(self) -> None:
        self._received = 0
        self._arriving.release(self)
        super().send_receive_event_to_app()

    def connection_lost(self, exc: Exception | None) -> None:
        self.drop_unfinished()
        super().connection_lost(exc)

    def drop_unfinished(self) -> None:
        """The parser is in a cycle, which the garbage collector would be slow to free."""
        self._arriving.release(self)
        self.conn.reader.discard()
        self.frames = []

    def handle_ping(self) -> None:
        """Pongs would pile up without end for a peer that pings and does not read."""
        if self.writable.is_set():
            super().handle_ping()
        else:
            self.conn.data_to_send()

    def on_task_complete(self, task: asyncio.Task[None]) -> None:
        """A closing transport would wait for ever for a peer that does not read."""
        super().on_task_complete(task)
        self.loop.call_later(CLOSE_TIMEOUT_S, self.transport.abort)


WEBSOCKET_OPTIONS: dict[str, Any] = {
    "ws": _Protocol,
    "ws_max_size": MAX_FRAME_BYTES,
    "ws_ping_interval": None,  # the protocol has pings of its own
    "ws_per_message_deflate": False,  # compression would dominate a connection's memory
}
