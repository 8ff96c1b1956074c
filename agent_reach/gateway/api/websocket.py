"""`/ws`: admitting a connection, and carrying its frames."""

import asyncio
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from fastapi import FastAPI, WebSocket, WebSocketDisconnect
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol

from agent_reach.gateway.api.websocket_session import Session
from agent_reach.gateway.broker.connection import Peer
from agent_reach.gateway.broker.registration import patterns_of
from agent_reach.gateway.runtime.gateway import Gateway
from agent_reach.protocol.frames import MAX_FRAME_BYTES
from serving.platform.auth import bearer_token, is_loopback
from serving.platform.errors import ApiError

_ON_PURPOSE = (1000, 1001)
_RESTART = 1012
_POLICY = 1008
_FAREWELL_S = 1


class _Protocol(WebSocketsSansIOProtocol):
    def on_task_complete(self, task: asyncio.Task[None]) -> None:
        """A closing transport would wait for ever for a peer that does not read."""
        super().on_task_complete(task)
        self.loop.call_later(_FAREWELL_S, self.transport.abort)


WEBSOCKET_OPTIONS: dict[str, Any] = {
    "ws": _Protocol,
    "ws_max_size": MAX_FRAME_BYTES,
    "ws_ping_interval": None,  # the protocol has pings of its own
    "ws_per_message_deflate": False,  # it costs each connection more memory than all else
}


def add_broker(app: FastAPI, gateway: Gateway) -> None:
    @app.websocket("/ws")
    async def connect(socket: WebSocket) -> None:
        peers = gateway.switchboard.peers
        trusted = _admit(socket, gateway)
        await socket.accept()
        peer = Peer()
        peers[peer.connection] = peer
        session = Session(gateway, peer, bearer_token(socket), trusted=trusted)
        sides = [
            asyncio.create_task(at) for at in (_read(socket, session, peer), _write(socket, peer))
        ]
        try:
            await asyncio.wait([peer.closed])
        finally:
            peer.close("stopped")
            del peers[peer.connection]
            for side in sides:
                side.cancel()
            session.end(peer.closed.result())
        with suppress(TimeoutError, RuntimeError, WebSocketDisconnect):
            await asyncio.wait_for(socket.close(_POLICY, peer.closed.result()), _FAREWELL_S)


def _admit(socket: WebSocket, gateway: Gateway) -> bool:
    """Says whether it is a caller's key, and not only an agent's."""
    config = gateway.config
    if len(gateway.switchboard.peers) >= config.max_connections:
        raise ApiError(503, "broker_overloaded", "The broker has too many connections.")
    if patterns_of(bearer_token(socket), config):
        return False
    gateway.keys.authorize_admin(socket)
    # A browser lets any page open a WebSocket to any address.
    origin = socket.headers.get("origin")
    if origin and not config.api_keys and not is_loopback(urlsplit(origin).hostname or ""):
        raise ApiError(403, "forbidden", "A page of another site may not do this without a key.")
    return True


async def _read(socket: WebSocket, session: Session, peer: Peer) -> None:
    reason = "lost"
    try:
        while (message := await socket.receive())["type"] == "websocket.receive":
            await session.receive(message.get("text") or message.get("bytes") or "")
        code = message.get("code")
        reason = "left" if code in _ON_PURPOSE else "stopped" if code == _RESTART else "lost"
    finally:
        peer.close(reason)


async def _write(socket: WebSocket, peer: Peer) -> None:
    with suppress(WebSocketDisconnect, RuntimeError):  # the reading side learns why
        await peer.write_out(socket.send_text)
