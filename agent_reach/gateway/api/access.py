"""Who is asking: a caller with a key, or an agent with its task's token."""

from typing import Any

from fastapi import Request, Response
from pydantic_core import to_json

from agent_reach.gateway.auth.task_tokens import issuer_of
from agent_reach.gateway.core.job import Pass
from agent_reach.gateway.runtime.gateway import Gateway
from serving.platform.auth import bearer_token
from serving.platform.errors import ApiError


def pass_of(gateway: Gateway, request: Request) -> Pass | None:
    """The right of the agent that calls, or None for an admitted caller."""
    if not issuer_of(token := bearer_token(request)):
        gateway.keys.authorize_admin(request)
        return None
    if (right := gateway.passes.get(token)) is None:
        raise ApiError(401, "unauthorized", "The task of this token has ended.")
    return right


def admit_caller(gateway: Gateway, request: Request) -> None:
    if issuer_of(bearer_token(request)):
        raise ApiError(403, "forbidden", "This is for the caller's side, and not for an agent.")
    gateway.keys.authorize_admin(request)


def as_json(body: Any, status: int = 200) -> Response:
    return Response(to_json(body), status, media_type="application/json")
