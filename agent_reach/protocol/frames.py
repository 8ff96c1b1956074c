"""Protocol 2.0: envelopes in JSON-RPC frames, for the broker and the SDK alike."""

import re
import time
import uuid
from dataclasses import dataclass
from itertools import count
from typing import Any

from agent_reach.protocol.errors import ReachError
from agent_reach.protocol.json_codec import encode_json, parse_json

VERSION = "2.0"
MAX_FRAME_BYTES = 1 << 20
MAX_INLINE_BYTES = 1 << 18  # larger data travels by reference
MISSED_PINGS = 3

_REFERENCE = re.compile(r"/v1/objects/[0-9a-f-]+")
_RPC_CODES = {
    "PARSE_ERROR": -32700,
    "INVALID_REQUEST": -32600,
    "UNKNOWN_MESSAGE_TYPE": -32601,
    "INVALID_ENVELOPE": -32602,
    "UNSUPPORTED_VERSION": -32602,
}
_OTHER_RPC_CODE = -32000
_ID_PREFIX, _ID_COUNTER = str(uuid.uuid4())[:24], count()  # this is far cheaper than a new UUID

RpcId = str | int | float | None
Fields = dict[str, Any]


@dataclass(slots=True)
class Frame:
    """A JSON-RPC error is read as a message of the type ERROR."""

    id: RpcId
    is_reply: bool
    type: str
    envelope: Fields
    payload: Fields


def read_frame(data: str | bytes) -> Frame:
    try:
        fields = parse_json(data)
    except ValueError:
        raise ReachError("PARSE_ERROR", "The frame is not JSON, or nests too deep.") from None
    if not (
        isinstance(fields, dict)
        and fields.get("jsonrpc") == "2.0"
        and isinstance(rpc_id := fields.get("id"), RpcId)
    ):
        raise ReachError("INVALID_REQUEST", "A frame is one JSON-RPC 2.0 object.")
    if is_reply := "method" not in fields:
        if "error" in fields:
            error = _as_dict(fields["error"])
            details = {"message": error.get("message")} | _as_dict(error.get("data"))
            return Frame(rpc_id, True, "ERROR", {}, details)
        if "result" not in fields:
            raise ReachError("INVALID_REQUEST", "A frame has a method, a result or an error.")
    envelope = _as_dict(fields.get("result" if is_reply else "params"))
    kind = envelope.get("message_type") if is_reply else fields["method"]
    return Frame(rpc_id, is_reply, str(kind), envelope, _as_dict(envelope.get("payload")))


def _as_dict(value: Any) -> Fields:
    return value if isinstance(value, dict) else {}


def encode_call(kind: str, source: str, payload: Fields, rpc_id: RpcId = None, **extra: Any) -> str:
    """A call with no id is a notification."""
    frame = {"jsonrpc": "2.0", "method": kind, "params": _envelope(kind, source, payload) | extra}
    return _encode(frame if rpc_id is None else frame | {"id": rpc_id})


def encode_reply(kind: str, source: str, payload: Fields, rpc_id: RpcId, **extra: Any) -> str:
    """A notification is answered with a notification."""
    if rpc_id is None:
        return encode_call(kind, source, payload, **extra)
    envelope = _envelope(kind, source, payload) | extra
    return _encode({"jsonrpc": "2.0", "id": rpc_id, "result": envelope})


def encode_error(error: ReachError, rpc_id: RpcId, **details: Any) -> str:
    fields = {
        "code": _RPC_CODES.get(error.code, _OTHER_RPC_CODE),
        "message": str(error),
        "data": error.to_dict() | details,
    }
    return _encode({"jsonrpc": "2.0", "id": rpc_id, "error": fields})


def _envelope(kind: str, source: str, payload: Fields) -> Fields:
    return {
        "version": VERSION,
        "message_id": f"{_ID_PREFIX}{next(_ID_COUNTER):012x}",
        "message_type": kind,
        "timestamp": int(1000 * time.time()),
        "source": source,
        "payload": payload,
    }


def _encode(frame: Fields) -> str:
    return encode_json(frame).decode()


def reference_path(value: Any) -> str | None:
    """Returns the object's path if the value is a reference into the object store."""
    path = value.get("$ref") if isinstance(value, dict) else None
    return path if isinstance(path, str) and _REFERENCE.fullmatch(path) else None
