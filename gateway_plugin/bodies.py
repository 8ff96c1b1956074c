"""The bodies that gateways receive, as routing requests."""

from collections.abc import Mapping
from typing import Any

from router_model import RouteRequest
from router_model.schema.json_body import decode_json as decode_json
from router_model.schema.json_body import inflated

_MAX_UNPACKED_BYTES = 8 << 20

Body = Mapping[str, Any] | RouteRequest | bytes | str


def read_body(body: Body) -> tuple[RouteRequest, str | None]:
    """The request, and the trace id if the body has one."""
    if isinstance(body, bytes):
        body = bytes(inflated(body, _MAX_UNPACKED_BYTES))
    fields = decode_json(body) if isinstance(body, bytes | str) else body
    trace_id = fields.get("trace_id") if isinstance(fields, Mapping) else None
    return RouteRequest.parse(fields), trace_id if isinstance(trace_id, str) else None
