"""The bodies that gateways receive, as routing requests, and the work of deciding one."""

from collections.abc import Mapping
from typing import Any

from router_model import RouteRequest
from router_model.schema.json_body import decode_json, inflated
from router_model.schema.message import speaks, text_of

SHORT_WORK = 0.004  # one turn of 300 bytes

_WORK_PER_TURN, _MAX_READ_TURNS = 0.001, 8
_WORK_PER_READ_BYTE, _MAX_READ_BYTES = 1e-5, 4096
_SPLIT_FACTOR = 2
_MAX_UNPACKED_BYTES = 8 << 20

Body = Mapping[str, Any] | RouteRequest | bytes | str


def read_body(body: Body) -> tuple[RouteRequest, str | None]:
    """The request, and the trace id if the body has one."""
    if isinstance(body, bytes):
        body = bytes(inflated(body, _MAX_UNPACKED_BYTES))
    fields = decode_json(body) if isinstance(body, bytes | str) else body
    trace_id = fields.get("trace_id") if isinstance(fields, Mapping) else None
    return RouteRequest.parse(fields), trace_id if isinstance(trace_id, str) else None


def model_work(request: RouteRequest) -> float:
    """Guess the seconds that the model takes, so that short requests need not wait for long."""
    spoken = [message for message in request.messages or () if speaks(message.role)]
    texts = [*map(text_of, spoken[-_MAX_READ_TURNS:])] or [request.text or ""]
    read = sum(len(text[:_MAX_READ_BYTES].encode(errors="replace")) for text in texts)
    work = _WORK_PER_TURN * len(texts) + _WORK_PER_READ_BYTE * min(read, _MAX_READ_BYTES)
    return _SPLIT_FACTOR * work if request.split else work
