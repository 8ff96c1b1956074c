"""What the broker does with each frame of one connection."""

from typing import Any

from agent_reach.gateway.broker.connection import BROKER, Peer
from agent_reach.gateway.broker.messages import LOCAL, fields_of, response_of
from agent_reach.gateway.broker.registration import registration_of
from agent_reach.gateway.broker.registry import Entry
from agent_reach.gateway.core.background import Chores
from agent_reach.gateway.core.job import Job
from agent_reach.gateway.runtime.gateway import Gateway
from agent_reach.gateway.runtime.webhooks import check_callback
from agent_reach.gateway.storage.tables import SIGHTINGS, note
from agent_reach.protocol.envelope import Envelope
from agent_reach.protocol.errors import ReachError
from agent_reach.protocol.frames import (
    MAX_FRAME_BYTES,
    VERSION,
    Frame,
    as_call,
    as_error,
    as_reply,
    envelope_of,
    read_frame,
)
from serving.platform.sqlite_file import StoreUnavailable

_ANSWERS = ("TASK_RESPONSE", "TASK_ACCEPTED", "TASK_PROGRESS", "ERROR")
_ALARMING = ("lost", "silent", "not_reading")


class Session:
    def __init__(self, gateway: Gateway, peer: Peer, key: str, *, trusted: bool) -> None:
        self._gateway, self._peer, self._key, self._trusted = gateway, peer, key, trusted
        self._entry: Entry | None = None
        self._id = ""
        self._awaiting = Chores()

    async def receive(self, data: str | bytes) -> None:
        frame = None
        try:
            frame = read_frame(data)
            if self._id:  # so one that never registers is soon taken for dead
                self._peer.hear_from()
            await self._take(frame, len(data))
        except ReachError as error:
            self._refuse(frame, error)

    def end(self, reason: str) -> None:
        self._awaiting.stop()
        if self._entry:
            self._gateway.roster.entries.release(self._id, self._entry)
            self._note_sighting(self._entry)
            if reason in _ALARMING:
                self._gateway.oversight.alert(f"agent_{reason}", self._id)

    async def _take(self, frame: Frame, size: int) -> None:
        if str(frame.envelope.get("version", VERSION)) != VERSION:
            raise ReachError("UNSUPPORTED_VERSION", f'This route speaks protocol "{VERSION}".')
        if frame.type == "PONG":
            return
        if frame.is_reply or frame.type in _ANSWERS:
            self._peer.hear(frame)
            if not frame.is_reply and frame.id is not None:
                self._reply(frame, frame.type, {"task_id": frame.payload.get("task_id")})
        elif frame.type == "PING":
            self._reply(frame, "PONG", {})
        elif frame.type not in ("TASK_REQUEST", "REGISTER", "UPDATE_META"):
            raise ReachError("UNKNOWN_MESSAGE_TYPE", f'There is no type "{frame.type[:64]}".')
        elif not self._id and frame.type != "REGISTER":
            raise ReachError("NOT_REGISTERED", "Send REGISTER first.")
        elif frame.type == "TASK_REQUEST":
            self._start(frame, size)
        else:
            await self._register(frame)

    async def _register(self, frame: Frame) -> None:
        kept = self._entry["registration"] if self._entry and frame.type == "UPDATE_META" else {}
        named = {"id": self._id or frame.envelope.get("source")}
        said = registration_of(named | kept | frame.payload)
        if self._id and said.id != self._id:
            raise ReachError("FORBIDDEN", "A connection keeps the id that it registered.")
        self._entry, routable = await self._gateway.joining.join(self._peer, said, self._key)
        self._id = said.id
        self._peer.hear_from()
        self._note_sighting(self._entry)
        heartbeat_ms = self._gateway.config.heartbeat_ms
        told = {"id": said.id, "heartbeat_ms": heartbeat_ms, "routable_by_intent": routable}
        self._reply(frame, frame.type, told)

    def _note_sighting(self, entry: Entry) -> None:
        said = entry["registration"]
        if said["capabilities"] or said["capability_file"]:  # a mere caller is no agent
            shown = {name: said[name] for name in ("type", "capabilities", "tags")}
            self._gateway.state.put_later(SIGHTINGS, note(self._id, shown))

    def _start(self, frame: Frame, size: int) -> None:
        config = self._gateway.config
        if len(self._awaiting) >= config.max_tasks:
            raise ReachError("BROKER_OVERLOADED", "Too many of your tasks are running.")
        fields = fields_of(frame, self._id, config.timeout_ms, trusted=self._trusted)
        job = Job(fields, Envelope.parse(fields), self._gateway.current, source=self._id, size=size)
        if not (job.envelope.route.callback_url or "").startswith(LOCAL):
            check_callback(job.envelope.route.callback_url, config.callback_hosts)
        task_id, trace = job.envelope.task.id, _trace_of(job)

        def pass_on(kind: str, payload: dict[str, Any]) -> None:
            text = as_call(envelope_of(kind, BROKER, payload | {"task_id": task_id}, **trace))
            if len(text) <= MAX_FRAME_BYTES // 3:  # in bytes, it may be three times as long
                self._peer.send(text, dispensable=True)

        job.listeners[self._id] = pass_on
        bare = Frame(frame.id, False, frame.type, trace, {"task_id": task_id})
        self._awaiting.start(self._see_through(bare, job))

    async def _see_through(self, frame: Frame, job: Job) -> None:
        tasks, has_callback = self._gateway.tasks, job.envelope.route.callback_url
        try:
            record = await tasks.submit(job)
            if has_callback:
                self._reply(frame, "TASK_ACCEPTED", frame.payload, **frame.envelope)
                return
            payload = await response_of(await tasks.ended(record), self._gateway.objects)
        except StoreUnavailable as error:
            self._refuse(frame, ReachError("STORE_UNAVAILABLE", str(error)))
            return
        except ReachError as error:
            self._refuse(frame, error)
            return
        except ValueError:  # with its envelope around it, the output nests too deep to read
            self._refuse(frame, ReachError("AGENT_FAILED", "Its output cannot be passed on."))
            return
        error_fields, trace = payload["error"], frame.envelope | {"trace_id": record.trace_id}
        if error_fields and error_fields["code"] != "AGENT_FAILED":
            self._refuse(frame, ReachError(**error_fields), output_data=payload["output_data"])
        else:
            self._reply(frame, "TASK_RESPONSE", payload, **trace)

    def _reply(self, frame: Frame, kind: str, payload: dict[str, Any], **more: Any) -> None:
        self._peer.send(as_reply(envelope_of(kind, BROKER, payload, **more), frame.id))

    def _refuse(self, frame: Frame | None, error: ReachError, **details: Any) -> None:
        if frame is None:
            self._peer.send(as_error(error, None))
            return
        for name, place in (("task_id", frame.payload), ("trace_id", frame.envelope)):
            if isinstance(value := place.get(name), str):
                details[name] = value[:256]
        if frame.id is not None and not frame.is_reply:
            self._peer.send(as_error(error, frame.id, **details))
        elif frame.type != "ERROR":  # or two sides could answer each other for ever
            self._peer.send(as_call(envelope_of("ERROR", BROKER, error.to_dict() | details)))


def _trace_of(job: Job) -> dict[str, Any]:
    return {"trace_id": job.trace_id, "session_id": job.envelope.task.context.session_id}
