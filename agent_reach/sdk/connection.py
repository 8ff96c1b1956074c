"""The SDK's connection to the broker, which reconnects by itself."""

import asyncio
import logging
import random
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import InvalidStatus, InvalidURI, WebSocketException

from agent_reach.background import settle
from agent_reach.protocol import frames
from agent_reach.protocol.envelope import new_id
from agent_reach.protocol.errors import ReachError
from agent_reach.protocol.frames import Fields, Frame, encode_call, encode_reply, read_frame
from agent_reach.sdk.client import GatewayClient

logger = logging.getLogger(__name__)

_FIRST_DELAY_S, _MAX_DELAY_S, _JITTER_S = 1.0, 30.0, 0.5
_REGISTER_TIMEOUT_S = 20
_OFFLINE_TIMEOUT_S = 60  # how long a call waits for a connection
_FATAL_CODES = ("FORBIDDEN", "UNAUTHORIZED", "INVALID_ENVELOPE")  # a retry would change nothing


class BrokerConnection:
    def __init__(
        self, gateway: GatewayClient, registration: Fields, on_frame: Callable[[Frame], None]
    ) -> None:
        self.online = asyncio.Event()
        self._gateway, self._registration, self._on_frame = gateway, registration, on_frame
        self._socket: ClientConnection | None = None
        self._replies: dict[Any, asyncio.Future[Frame | None]] = {}
        self._missed_pings = 0
        self._has_registered = False

    async def stay_connected(self) -> None:
        """Runs until cancelled. Raises `ReachError` if the broker will never accept the agent."""
        delay = _FIRST_DELAY_S
        while True:
            try:
                await self._serve_once()
                delay = _FIRST_DELAY_S
            except ReachError as error:
                # After a reconnect, the broker may not know yet that the old connection is dead.
                is_taken = error.code == "AGENT_ID_TAKEN" and not self._has_registered
                if is_taken or error.code in _FATAL_CODES:
                    raise
                logger.warning("%s", error)
            except (OSError, WebSocketException) as error:
                logger.warning("The broker cannot be reached (%s).", type(error).__name__)
            await asyncio.sleep(delay + random.uniform(0, _JITTER_S))
            delay = min(2 * delay, _MAX_DELAY_S)

    async def send(self, text: str) -> None:
        """Drops the frame if there is no connection. The broker repeats unanswered requests."""
        if self._socket:
            with suppress(WebSocketException):
                await self._socket.send(text)

    async def request(self, kind: str, payload: Fields, **extra: Any) -> Frame:
        """Returns the reply. A reconnect resends the request, which the broker deduplicates."""
        rpc_id = new_id("call")
        text = encode_call(kind, self._registration["id"], payload, rpc_id, **extra)
        if len(text.encode()) > frames.MAX_FRAME_BYTES:
            raise ReachError("INVALID_ENVELOPE", "The message is too large, its data aside.")
        while True:
            try:
                if not self.online.is_set():
                    await asyncio.wait_for(self.online.wait(), _OFFLINE_TIMEOUT_S)
            except TimeoutError:
                raise ReachError("BROKER_UNREACHABLE", "There is no connection to it.") from None
            if reply := await self._exchange(rpc_id, text):
                return reply

    async def _exchange(self, rpc_id: str, text: str) -> Frame | None:
        """Returns the reply, or None if the connection broke."""
        if not self._socket:
            return None
        reply = self._replies[rpc_id] = asyncio.Future()
        try:
            await self.send(text)
            frame: Frame | None = await reply
        finally:
            del self._replies[rpc_id]
        if frame and frame.type == "ERROR":
            fields = frame.payload
            raise ReachError(fields["code"], fields["message"], fields.get("output_data"))
        return frame

    async def _serve_once(self) -> None:
        socket = self._socket = await self._open()
        tasks = [asyncio.create_task(self._read(socket))]
        try:
            hello = encode_call("REGISTER", self._registration["id"], self._registration, "hello")
            reply = await asyncio.wait_for(self._exchange("hello", hello), _REGISTER_TIMEOUT_S)
            if reply is None or not self._socket:
                raise ConnectionResetError
            self._has_registered = True
            self.online.set()
            tasks.append(asyncio.create_task(self._watchdog(socket, reply.payload["heartbeat_ms"])))
            await asyncio.wait(tasks[:1])
        finally:
            await socket.close()
            for task in tasks:
                task.cancel()
            self._on_disconnect()

    async def _open(self) -> ClientConnection:
        try:
            return await connect(
                f"{self._gateway.url}/ws".replace("http", "ws", 1),
                additional_headers=self._gateway.headers,
                max_size=2 * frames.MAX_FRAME_BYTES,
                compression=None,
                ping_interval=None,
                close_timeout=1,
                proxy=None,
            )
        except InvalidURI:
            raise ReachError("INVALID_ENVELOPE", "broker_url is no ws:// address.") from None
        except InvalidStatus as error:
            if error.response.status_code in (401, 403):
                raise ReachError("UNAUTHORIZED", "The broker wants another token=.") from None
            raise

    async def _read(self, socket: ClientConnection) -> None:
        try:
            async for data in socket:
                self._missed_pings = 0
                frame = read_frame(data)
                if frame.is_reply:
                    if reply := self._replies.get(frame.id):
                        settle(reply, frame)
                elif frame.type == "PING":
                    await socket.send(encode_reply("PONG", self._registration["id"], {}, frame.id))
                else:
                    self._on_frame(frame)
        except (WebSocketException, ReachError) as error:
            logger.warning("The connection to the broker broke (%s).", type(error).__name__)
        finally:
            self._on_disconnect()

    async def _watchdog(self, socket: ClientConnection, heartbeat_ms: float) -> None:
        self._missed_pings = 0
        while self._missed_pings <= frames.MISSED_PINGS:
            await asyncio.sleep(heartbeat_ms / 1000)
            self._missed_pings += 1
        socket.transport.abort()

    def _on_disconnect(self) -> None:
        self._socket = None
        self.online.clear()
        for reply in self._replies.values():
            settle(reply, None)
