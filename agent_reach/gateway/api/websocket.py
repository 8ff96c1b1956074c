"""The `/ws` endpoint: a connection's key, its read and write loops, and its frames."""

import asyncio
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from fastapi import FastAPI, WebSocket, WebSocketDisconnect

from agent_reach.background import BackgroundJobs
from agent_reach.gateway.api.requests import require_key
from agent_reach.gateway.api.websocket_limits import CLOSE_TIMEOUT_S
from agent_reach.gateway.auth.agents import id_patterns_for
from agent_reach.gateway.broker.agents import Registration, parse_registration
from agent_reach.gateway.broker.connection import BROKER, PeerConnection
from agent_reach.gateway.broker.messages import LOCAL, response_payload, to_envelope
from agent_reach.gateway.broker.registry import Entry
from agent_reach.gateway.core.job import AGENT_OWNER, Job
from agent_reach.gateway.runtime.gateway import Gateway
from agent_reach.gateway.runtime.webhooks import check_callback
from agent_reach.gateway.storage.tables import SIGHTINGS, value_row
from agent_reach.protocol import frames
from agent_reach.protocol.errors import ReachError
from agent_reach.protocol.frames import Frame, encode_call, encode_error, encode_reply, read_frame
from agent_reach.protocol.json_codec import has_infinity
from server_platform.auth import Caller, bearer_token, is_loopback
from server_platform.errors import ApiError
from server_platform.limits import weight_of
from server_platform.sqlite_file import StoreUnavailable

_CLOSE_REASONS = {1000: "left", 1001: "left", 1012: "stopped"}  # by WebSocket close code
_POLICY_VIOLATION = 1008
_RESPONSE_TYPES = ("TASK_RESPONSE", "TASK_ACCEPTED", "TASK_PROGRESS", "ERROR")
_ALERT_REASONS = ("lost", "silent", "not_reading")


def add_websocket(app: FastAPI, gateway: Gateway) -> None:
    @app.websocket("/ws")
    async def connect(socket: WebSocket) -> None:
        connections = gateway.broker.connections
        if len(connections) >= gateway.config.max_connections:
            raise ApiError(503, "broker_overloaded", "The broker has too many connections.")
        config, caller = gateway.config, await _authorize(socket, gateway)
        await socket.accept()
        connection = PeerConnection()
        connections[connection.id] = connection
        session = WebSocketSession(gateway, connection, bearer_token(socket), caller)

        async def read() -> None:
            """A key that a new configuration takes away ends the connection at its next frame."""
            nonlocal config
            reason = "lost"
            try:
                while (message := await socket.receive())["type"] == "websocket.receive":
                    if config is not gateway.config:
                        config = gateway.config
                        if await _authorize(socket, gateway) != caller:
                            raise ApiError(403, "forbidden", "The key has another role now.")
                    await session.receive(message.get("text") or message.get("bytes") or "")
                reason = _CLOSE_REASONS.get(message.get("code", 0), "lost")
            except ApiError:
                reason = "key_changed"
            finally:
                connection.close(reason)

        async def write() -> None:
            with suppress(WebSocketDisconnect, RuntimeError):  # `read` records the reason
                await connection.write_loop(socket.send_text)

        reader, writer = asyncio.create_task(read()), asyncio.create_task(write())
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


async def _authorize(socket: WebSocket, gateway: Gateway) -> Caller | None:
    """Returns None for an agent's key."""
    config = gateway.config
    if id_patterns_for(bearer_token(socket), config):
        return None
    # A browser lets any page open a WebSocket to any address.
    origin = socket.headers.get("origin")
    if origin and not config.has_keys and not is_loopback(urlsplit(origin).hostname or ""):
        raise ApiError(403, "forbidden", "A page of another site may not do this without a key.")
    return await require_key(socket)


class WebSocketSession:
    def __init__(
        self, gateway: Gateway, connection: PeerConnection, key: str, caller: Caller | None
    ) -> None:
        """`caller` is None for one of `agent_keys`."""
        self._gateway, self._connection = gateway, connection
        self._key, self._caller = key, caller
        self._entry: Entry | None = None
        self._id = self._listed_id = ""  # as the client knows it, and as the registry does
        self._running = BackgroundJobs()

    async def receive(self, data: str | bytes) -> None:
        frame = None
        try:
            frame = read_frame(data)
            if self._id:  # a client that never registers must miss its pings and be closed
                self._connection.missed_pings = 0
            await self._handle(frame, data)
        except ReachError as error:
            self._send_error(frame, error)

    def end(self, reason: str) -> None:
        self._running.stop()
        if self._entry:
            self._gateway.registry.entries.release(self._listed_id, self._entry)
            self._record_last_seen(self._entry)
            if reason in _ALERT_REASONS:
                self._gateway.store.alert(f"agent_{reason}", self._listed_id)

    async def _handle(self, frame: Frame, data: str | bytes) -> None:
        if str(frame.envelope.get("version", frames.VERSION)) != frames.VERSION:
            message = f'This route speaks protocol "{frames.VERSION}".'
            raise ReachError("UNSUPPORTED_VERSION", message)
        if frame.type == "PONG":
            return
        if frame.is_reply or frame.type in _RESPONSE_TYPES:
            self._connection.receive(_within_range(frame))
            if not frame.is_reply and frame.id is not None:
                self._reply(frame, frame.type, {"task_id": frame.payload.get("task_id")})
        elif frame.type == "PING":
            self._reply(frame, "PONG", {})
        elif frame.type not in ("TASK_REQUEST", "REGISTER", "UPDATE_META"):
            raise ReachError("UNKNOWN_MESSAGE_TYPE", f'There is no type "{frame.type[:64]}".')
        elif not self._id and frame.type != "REGISTER":
            raise ReachError("NOT_REGISTERED", "Send REGISTER first.")
        elif has_infinity(frame.envelope):
            raise ReachError("INVALID_ENVELOPE", "The frame has a number that is out of range.")
        elif frame.type == "TASK_REQUEST":
            self._start_task(frame, weight_of(data.encode() if isinstance(data, str) else data))
        else:
            await self._register(frame)

    async def _register(self, frame: Frame) -> None:
        fields = {"id": self._id or frame.envelope.get("source")}
        if self._entry and frame.type == "UPDATE_META":
            fields = self._entry["registration"] | fields
        registration = parse_registration(fields | frame.payload)
        if self._id and registration.id != self._id:
            raise ReachError("FORBIDDEN", "A connection keeps the id that it registered.")
        own_id, registration = registration.id, self._within_role(registration)
        fields = registration.model_dump(mode="json")
        entry = {"connection": self._connection.id, "registration": fields}
        routable = await self._gateway.broker.register(registration, entry, self._key)
        self._id, self._listed_id, self._entry = own_id, registration.id, entry
        self._connection.missed_pings = 0
        self._record_last_seen(self._entry)
        heartbeat_ms = self._gateway.config.heartbeat_ms
        payload = {"id": self._id, "heartbeat_ms": heartbeat_ms, "routable_by_intent": routable}
        self._reply(frame, frame.type, payload)

    def _within_role(self, offer: Registration) -> Registration:
        """An agent reads other people's tasks, and an id receives the results of its own."""
        if self._caller is None or self._caller.is_admin:
            return offer
        if offer.capabilities or offer.capability_file:
            message = "api_keys only send tasks. List this agent's key under agent_keys."
            raise ReachError("FORBIDDEN", message)
        fields = {"id": f"{self._caller.name}/{offer.id}", "instance": offer.instance}
        return parse_registration(fields | {"calls_only": True})

    def _record_last_seen(self, entry: Entry) -> None:
        registration = entry["registration"]
        if registration["capabilities"] or registration["capability_file"]:  # else it only calls
            summary = {name: registration[name] for name in ("type", "capabilities", "tags")}
            self._gateway.store.put_later(SIGHTINGS, value_row(self._id, summary))

    def _start_task(self, frame: Frame, size: int) -> None:
        snapshot, config = self._gateway.watched.value, self._gateway.config
        if len(self._running) >= config.max_tasks:
            raise ReachError("BROKER_OVERLOADED", "Too many of your tasks are running.")
        fields = to_envelope(frame, self._listed_id, config.timeout_ms, trusted=bool(self._caller))
        owner = self._caller.name if self._caller else AGENT_OWNER + self._id
        job = Job(fields, snapshot, owner=owner, source=self._id, size=size)
        if not (job.route.callback_url or "").startswith(LOCAL):
            check_callback(job.route.callback_url, config)
        task_id = job.task.id
        trace = {"trace_id": job.trace_id, "session_id": job.task.context.session_id}

        def forward(kind: str, payload: dict[str, Any]) -> None:
            text = encode_call(kind, BROKER, payload | {"task_id": task_id}, **trace)
            if len(text) <= frames.MAX_FRAME_BYTES // 3:  # a character may take three bytes
                self._connection.send(text, droppable=True)

        job.listeners[self._id] = forward
        bare = Frame(frame.id, False, frame.type, trace, {"task_id": task_id})
        self._running.start(self._run_task(bare, job))

    async def _run_task(self, frame: Frame, job: Job) -> None:
        tasks, has_callback = self._gateway.tasks, job.route.callback_url
        try:
            record = await tasks.submit(job)
            if has_callback:
                self._reply(frame, "TASK_ACCEPTED", frame.payload, **frame.envelope)
                return
            payload = await response_payload(await tasks.wait(record), self._gateway.objects)
        except StoreUnavailable as error:
            self._send_error(frame, ReachError("STORE_UNAVAILABLE", str(error)))
        except ReachError as error:
            self._send_error(frame, error)
        except ValueError:  # with its envelope around it, the output nests too deep to read
            self._send_error(frame, ReachError("AGENT_FAILED", "Its output cannot be passed on."))
        else:
            failure, trace = payload["error"], frame.envelope | {"trace_id": record.trace_id}
            if failure and failure["code"] != "AGENT_FAILED":
                self._send_error(frame, ReachError(**failure), output_data=payload["output_data"])
            else:
                self._reply(frame, "TASK_RESPONSE", payload, **trace)

    def _reply(self, frame: Frame, kind: str, payload: dict[str, Any], **extra: Any) -> None:
        self._connection.send(encode_reply(kind, BROKER, payload, frame.id, **extra))

    def _send_error(self, frame: Frame | None, error: ReachError, **details: Any) -> None:
        if frame is None:
            self._connection.send(encode_error(error, None))
            return
        for name, fields in (("task_id", frame.payload), ("trace_id", frame.envelope)):
            if isinstance(value := fields.get(name), str):
                details[name] = value[:256]
        if frame.id is not None and not frame.is_reply:
            self._connection.send(encode_error(error, frame.id, **details))
        elif frame.type != "ERROR":  # two sides must not answer each other's errors for ever
            self._connection.send(encode_call("ERROR", BROKER, error.to_dict() | details))


def _within_range(frame: Frame) -> Frame:
    """An answer with 1e999 fails its task at once. To refuse the frame would end in a timeout."""
    if not has_infinity(frame.payload):
        return frame
    message = "Its answer has a number that is out of range."
    payload = {"task_id": frame.payload.get("task_id"), "code": "AGENT_FAILED", "message": message}
    return Frame(frame.id, frame.is_reply, "ERROR", {}, payload)
