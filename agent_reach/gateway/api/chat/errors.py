"""Errors in the shape that OpenAI's clients read."""

from typing import Any

from fastapi import Response

from agent_reach.gateway.api.access import as_json, status_and_error
from agent_reach.protocol.errors import ReachError
from server_platform.errors import HANDLED_ERRORS

CHAT_ERRORS = (ReachError, *HANDLED_ERRORS)


def error_body(exception: Exception) -> dict[str, Any]:
    """An endpoint's own `code` and `param`, such as context_length_exceeded, are kept."""
    status, error = status_and_error(exception)
    fields = {
        "message": error.message,
        "type": "invalid_request_error" if status < 500 else "server_error",
        "param": None,
        "code": error.code.lower(),
    }
    return {"error": fields | (error.output or {} if error.code == "INVALID_REQUEST" else {})}


def error_response(error: Exception, *, may_repeat: bool = True) -> Response:
    """The clients repeat a request that fails with 409 or 5xx, unless a header forbids it."""
    status, _ = status_and_error(error)
    response = as_json(error_body(error), status)
    if not may_repeat:
        response.headers["x-should-retry"] = "false"
    elif status == 503:
        response.headers["Retry-After"] = "1"
    return response
