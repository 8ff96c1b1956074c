"""An SDK's connection to the broker, which comes back by itself."""

import asyncio
import logging
import random
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import InvalidStatus, InvalidURI, WebSocketException

from agent_reach.protocol.envelope import new_id
from agent_reach.protocol.errors import ReachError
from agent_reach.protocol.frames import (
    MAX_FRAME_BYTES,
    MISSED_PINGS,
    Frame,
    as_call,
    as_reply,
    envelope_of,
    read_frame,
)

logger = logging.getLogger(__name__)

_FIRST_PAUSE_S, _LONGEST_PAUSE_S, _JITTER_S = 1.0, 30.0, 0.5
_REGISTER_S = 20
_OFFLINE_S = 60  # that a call waits for the broker
_FINAL = ("FORBIDDEN", "UNAUTHORIZED", "INVALID_ENVELOPE")  # trying again would change nothing


class Link:
    def __init__(
        self,
        url: str,
        token: str | None,
        registration: dict[str, Any],
        on_frame: Callable[[Frame], None],
    ) -> None:
        self.online = asyncio.Event()
        self._url, self._token = url, token
        self._registration, self._on_frame = registration, on_frame
        self._socket: ClientConnection | None = None
        self._replies: dict[Any, asyncio.Future[Frame | None]] = {}
        self._missed = 0
        self._has_registered = False

    async def stay_connected(self) -> None:
        """Until cancelled. Raises `ReachError` if the broker will never take this agent."""
        pause = _FIRST_PAUSE_S
        while True:
            try:
                await self._connected()
                pause = _FIRST_PAUSE_S
            except ReachError as error:
                # After a break, the broker may not know yet that the old connection is dead.
                if error.code in _FINAL or (
                    error.code == "AGENT_ID_TAKEN" and not self._has_registered
                ):
                    raise
                logger.warning("%s", error)
            except (OSError, WebSocketException) as error:
                logger.warning("The broker cannot be reached (%s).", type(error).__name__)
            await asyncio.sleep(pause + random.uniform(0, _JITTER_S))
            pause = min(2 * pause, _LONGEST_PAUSE_S)

    async def send(self, text: str) -> None:
        """Lost if there is no connection. The broker asks again for what it still wants."""
        if self._socket:
            with suppress(WebSocketException):
                await self._socket.send(text)

    async def request(self, kind: str, payload: dict[str, Any], **more: Any) -> Frame:
        """Its reply. After a break it is sent again, and the broker knows it by its task's id."""
        rpc_id = new_id("call")
        text = as_call(envelope_of(kind, self._registration["id"], payload, **more), rpc_id)
        if len(text.encode()) > MAX_FRAME_BYTES:
            raise ReachError("INVALID_ENVELOPE", "The message is too large, its data aside.")
        while True:
            try:
                if not self.online.is_set():
                    await asyncio.wait_for(self.online.wait(), _OFFLINE_S)
            except TimeoutError:
                raise ReachError("BROKER_UNREACHABLE", "There is no connection to it.") from None
            if reply := await self._exchange(rpc_id, text):
                return reply

    async def _exchange(self, rpc_id: str, text: str) -> Frame | None:
        """None if the connection broke."""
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

    async def _connected(self) -> None:
        socket = self._socket = await self._opened()
        sides = [asyncio.create_task(self._read(socket))]
        try:
            hello = envelope_of("REGISTER", self._registration["id"], self._registration)
            reply = await asyncio.wait_for(
                self._exchange("hello", as_call(hello, "hello")), _REGISTER_S
            )
            if reply is None or not self._socket:
                raise ConnectionResetError
            self._has_registered = True
            self.online.set()
            sides.append(asyncio.create_task(self._watch(socket, reply.payload["heartbeat_ms"])))
            await asyncio.wait(sides[:1])
        finally:
            await socket.close()
            for side in sides:
                side.cancel()
            self._lost()

    async def _opened(self) -> ClientConnection:
        headers = {"Authorization": f"Bearer {self._token}"} if self._token else {}
        try:
            return await connect(
                self._url,
                additional_headers=headers,
                max_size=2 * MAX_FRAME_BYTES,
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
                self._missed = 0
                frame = read_frame(data)
                if frame.is_reply:
                    if (reply := self._replies.get(frame.id)) and not reply.done():
                        reply.set_result(frame)
                elif frame.type == "PING":
                    pong = envelope_of("PONG", self._registration["id"], {})
                    await socket.send(as_reply(pong, frame.id))
                else:
                    self._on_frame(frame)
        except (WebSocketException, ReachError) as error:
            logger.warning("The connection to the broker broke (%s).", type(error).__name__)
        finally:
            self._lost()

    async def _watch(self, socket: ClientConnection, heartbeat_ms: float) -> None:
        self._missed = 0
        while self._missed <= MISSED_PINGS:
            await asyncio.sleep(heartbeat_ms / 1000)
            self._missed += 1
        socket.transport.abort()

    def _lost(self) -> None:
        self._socket = None
        self.online.clear()
        for reply in self._replies.values():
            if not reply.done():
                reply.set_result(None)
