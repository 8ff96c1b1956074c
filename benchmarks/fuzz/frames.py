"""The broker's frames: each is read or refused with a code, and every reply is a frame again."""

import json
from contextlib import suppress

from agent_reach.gateway.broker.agents import parse_registration
from agent_reach.gateway.broker.messages import parse_result, to_envelope
from agent_reach.gateway.core.errors import DeliveryError
from agent_reach.protocol.envelope import Envelope, as_header, text_of
from agent_reach.protocol.errors import ReachError
from agent_reach.protocol.frames import Frame, encode_error, encode_reply, read_frame
from agent_reach.protocol.json_codec import encode_json, has_infinity
from benchmarks.fuzz.json_mutator import JsonMutator

_FILE = {
    "name": "a",
    "description": "Reports",
    "examples": ["周报"],
    "good_at": "x",
    "enabled": True,
}
_OFFER = {"id": "a", "type": "t", "capabilities": ["c"], "tags": {"k": "v"}, "max_concurrency": 2}
_TASK = {
    "target": {"type": "capability", "value": "c", "required_traits": {}, "strategy": "random"},
    "payload": {
        "task_id": "t",
        "input_data": {"messages": [{"role": "user", "content": [{"text": "hi"}]}]},
        "context": {"user_id": 7, "tool_scope": ["read"], "expires_in": 5},
        "callback": "local://done",
    },
    "session_id": "s",
    "trace_id": "tr",
    "timeout_ms": 50,
    "retry_policy": {"max_retries": 1, "backoff": "fixed"},
}
_RESULT = {"task_id": "t", "success": False, "output_data": 1, "error": {"code": "NOT_MINE"}}
SEEDS = [
    json.dumps({"jsonrpc": "2.0", "id": 1} | frame).encode()
    for frame in (
        {"method": "REGISTER", "params": {"payload": _OFFER | {"capability_file": _FILE}}},
        {"method": "TASK_REQUEST", "params": _TASK},
        {"method": "TASK_REQUEST", "params": _TASK | {"target": {"type": "intent", "value": "x"}}},
        {"result": {"message_type": "TASK_RESPONSE", "payload": _RESULT | {"status": "failed"}}},
        {"error": {"code": -32000, "message": "no", "data": {"code": "AGENT_BUSY"}}},
    )
]
mutate = JsonMutator(SEEDS)


def check(data: bytes) -> None:
    frame = None
    try:
        frame = read_frame(data)
        _handle(frame)
        reply = encode_reply(frame.type, "broker", {}, frame.id)
    except ReachError as error:
        reply = encode_error(error, frame and frame.id)
    read_frame(reply)


def _handle(frame: Frame) -> None:
    if has_infinity(frame.envelope):
        return  # the broker refuses it
    if frame.type == "REGISTER":
        registration = parse_registration(frame.payload)
        assert parse_registration(registration.model_dump(mode="json")).id == registration.id
    elif frame.type == "TASK_REQUEST":
        envelope = Envelope.parse(fields := to_envelope(frame, "caller", 1000, trusted=True))
        Envelope.parse(json.loads(encode_json(fields)))  # as after a restart
        assert as_header(envelope.trace_id).isascii()
        assert isinstance(text_of(envelope.task.input), str)
    else:
        with suppress(DeliveryError):
            parse_result({"kind": "answer", "type": frame.type, "payload": frame.payload})
