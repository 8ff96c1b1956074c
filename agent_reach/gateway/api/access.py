"""Authentication of callers and agents, and the shape of JSON responses."""

import hmac
from typing import Any

from fastapi import Request, Response
from starlette.requests import HTTPConnection

from agent_reach.gateway.auth.task_tokens import issuer_of
from agent_reach.gateway.core.job import TaskToken
from agent_reach.gateway.runtime.actions import Operator
from agent_reach.gateway.runtime.gateway import Gateway
from agent_reach.protocol.envelope import response_body
from agent_reach.protocol.errors import ReachError
from agent_reach.protocol.json_codec import encode_json
from server_platform.auth import bearer_token
from server_platform.errors import ApiError, to_api_error


def authenticate(gateway: Gateway, request: Request) -> TaskToken | None:
    """Returns the task token of a calling agent, or None for a caller with a valid key."""
    if not issuer_of(token := bearer_token(request)):
        gateway.keys.authorize_admin(request)
        return None
    if (task_token := gateway.tokens.get(token)) is None:
        raise ApiError(401, "unauthorized", "The task of this token has ended.")
    return task_token


def require_caller(gateway: Gateway, request: Request) -> None:
    if issuer_of(bearer_token(request)):
        raise ApiError(403, "forbidden", "This is for the caller's side, and not for an agent.")
    gateway.keys.authorize_admin(request)


def require_operator(gateway: Gateway, request: Request) -> Operator:
    """Returns the caller, under whose name a change is recorded."""
    require_caller(gateway, request)
    offered = (request.headers.get("x-reach-key") or bearer_token(request)).encode("latin-1")
    keys = gateway.config.api_keys
    names = (name for name, key in keys.items() if hmac.compare_digest(offered, key.encode()))
    return Operator(next(names, None), gateway.store)


def as_json(body: Any, status: int = 200) -> Response:
    return Response(encode_json(body), status, media_type="application/json")


def status_and_error(error: Exception) -> tuple[int, ReachError]:
    """Takes a `ReachError`, or any of the platform's `HANDLED_ERRORS`."""
    if isinstance(error, ReachError):
        return error.status, error
    cause = to_api_error(error)
    return cause.status_code, ReachError(cause.code.upper(), cause.detail)


async def error_response(request: HTTPConnection, error: Exception) -> Response:
    """Every error has the shape of a failed task."""
    status, error = status_and_error(error)
    no_task = getattr(request.state, "trace_id", None), None
    trace_id, task_id = getattr(request.state, "task", no_task)
    response = as_json(response_body(trace_id, task_id, error), status)
    if status == 503:
        response.headers["Retry-After"] = "1"
    return response
