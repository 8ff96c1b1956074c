"""The `/ws` endpoint, which authorizes a connection and runs its read and write loops."""

import asyncio
from contextlib import suppress
from urllib.parse import urlsplit

from fastapi import FastAPI, WebSocket, WebSocketDisconnect

from agent_reach.gateway.api.websocket_limits import CLOSE_TIMEOUT_S
from agent_reach.gateway.api.websocket_session import WebSocketSession
from agent_reach.gateway.auth.policy import id_patterns_for
from agent_reach.gateway.broker.connection import Connection
from agent_reach.gateway.runtime.gateway import Gateway
from server_platform.auth import bearer_token, is_loopback
from server_platform.errors import ApiError

_CLOSE_REASONS = {1000: "left", 1001: "left", 1012: "stopped"}  # by WebSocket close code
_POLICY_VIOLATION = 1008


def add_websocket(app: FastAPI, gateway: Gateway) -> None:
    @app.websocket("/ws")
    async def connect(socket: WebSocket) -> None:
        connections = gateway.pool.connections
        trusted = _authorize(socket, gateway)
        await socket.accept()
        connection = Connection()
        connections[connection.id] = connection
        session = WebSocketSession(gateway, connection, bearer_token(socket), trusted=trusted)
        reader = asyncio.create_task(_read(socket, session, connection))
        writer = asyncio.create_task(_write(socket, connection))
        try:
            await asyncio.wait([connection.closed])
        finally:
            connection.close("stopped")
            del connections[connection.id]
            reader.cancel()
            writer.cancel()
            session.end(reason := connection.closed.result())
        with suppress(TimeoutError, RuntimeError, WebSocketDisconnect):
            await asyncio.wait_for(socket.close(_POLICY_VIOLATION, reason), CLOSE_TIMEOUT_S)


def _authorize(socket: WebSocket, gateway: Gateway) -> bool:
    """Returns True for a caller's key, and False for an agent's key."""
    config = gateway.config
    if len(gateway.pool.connections) >= config.max_connections:
        raise ApiError(503, "broker_overloaded", "The broker has too many connections.")
    if id_patterns_for(bearer_token(socket), config):
        return False
    gateway.keys.authorize_admin(socket)
    # A browser lets any page open a WebSocket to any address.
    origin = socket.headers.get("origin")
    if origin and not config.api_keys and not is_loopback(urlsplit(origin).hostname or ""):
        raise ApiError(403, "forbidden", "A page of another site may not do this without a key.")
    return True


async def _read(socket: WebSocket, session: WebSocketSession, connection: Connection) -> None:
    reason = "lost"
    try:
        while (message := await socket.receive())["type"] == "websocket.receive":
            await session.receive(message.get("text") or message.get("bytes") or "")
        reason = _CLOSE_REASONS.get(message.get("code", 0), "lost")
    finally:
        connection.close(reason)


async def _write(socket: WebSocket, connection: Connection) -> None:
    with suppress(WebSocketDisconnect, RuntimeError):  # the read loop records the reason
        await connection.write_loop(socket.send_text)
