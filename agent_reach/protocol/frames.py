"""Protocol 2.0: envelopes in JSON-RPC frames, for the broker and the SDK alike."""

import re
import time
import uuid
from dataclasses import dataclass
from itertools import count
from typing import Any

from pydantic_core import to_json

from agent_reach.protocol.envelope import decoded
from agent_reach.protocol.errors import ReachError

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
_ID_START, _ID_ENDS = str(uuid.uuid4())[:24], count()  # far cheaper than a random one each time

RpcId = str | int | float | None


@dataclass(slots=True)
class Frame:
    """A JSON-RPC error is read as a message of the type ERROR."""

    id: RpcId
    is_reply: bool
    type: str
    envelope: dict[str, Any]
    payload: dict[str, Any]


def read_frame(data: str | bytes) -> Frame:
    try:
        fields = decoded(data)
    except ReachError:
        raise ReachError("PARSE_ERROR", "The frame is not JSON, or nests too deep.") from None
    if not (
        isinstance(fields, dict)
        and fields.get("jsonrpc") == "2.0"
        and isinstance(rpc_id := fields.get("id"), RpcId)
    ):
        raise ReachError("INVALID_REQUEST", "A frame is one JSON-RPC 2.0 object.")
    if is_reply := "method" not in fields:
        if "error" in fields:
            error = _object(fields["error"])
            details = {"message": error.get("message")} | _object(error.get("data"))
            return Frame(rpc_id, True, "ERROR", {}, details)
        if "result" not in fields:
            raise ReachError("INVALID_REQUEST", "A frame has a method, a result or an error.")
    envelope = _object(fields.get("result" if is_reply else "params"))
    kind = envelope.get("message_type") if is_reply else fields["method"]
    return Frame(rpc_id, is_reply, str(kind), envelope, _object(envelope.get("payload")))


def _object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def envelope_of(kind: str, source: str, payload: dict[str, Any], **more: Any) -> dict[str, Any]:
    return {
        "version": VERSION,
        "message_id": f"{_ID_START}{next(_ID_ENDS):012x}",
        "message_type": kind,
        "timestamp": int(1000 * time.time()),
        "source": source,
        "payload": payload,
        **more,
    }


def as_call(envelope: dict[str, Any], rpc_id: RpcId = None) -> str:
    """With no id, a notification."""
    frame = {"jsonrpc": "2.0", "method": envelope["message_type"], "params": envelope}
    if rpc_id is not None:
        frame["id"] = rpc_id
    return _text(frame)


def as_reply(envelope: dict[str, Any], rpc_id: RpcId) -> str:
    """What came as a notification is answered with one."""
    if rpc_id is None:
        return as_call(envelope)
    return _text({"jsonrpc": "2.0", "id": rpc_id, "result": envelope})


def as_error(error: ReachError, rpc_id: RpcId, **details: Any) -> str:
    fields = {
        "code": _RPC_CODES.get(error.code, _OTHER_RPC_CODE),
        "message": str(error),
        "data": error.to_dict() | details,
    }
    return _text({"jsonrpc": "2.0", "id": rpc_id, "error": fields})


def _text(frame: dict[str, Any]) -> str:
    return to_json(frame, inf_nan_mode="null").decode()


def referred_path(value: Any) -> str | None:
    """Where the data is, if this is a reference into the object store."""
    path = value.get("$ref") if isinstance(value, dict) else None
    return path if isinstance(path, str) and _REFERENCE.fullmatch(path) else None
