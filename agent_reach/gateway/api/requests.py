"""What all routes share: who may call, how a body is decoded, and the shape of a response."""

import asyncio
import gc
from typing import Any

from fastapi import Request, Response
from starlette.requests import HTTPConnection

from agent_reach.gateway.auth.agents import id_patterns_for, issuer_of
from agent_reach.gateway.core.job import TaskToken
from agent_reach.gateway.runtime.gateway import Gateway
from agent_reach.protocol.envelope import response_body
from agent_reach.protocol.errors import ReachError
from agent_reach.protocol.json_codec import decode_json, encode_json
from router_model.schema.json_body import MAX_VALUES, has_too_many_values
from server_platform.auth import Caller, bearer_token
from server_platform.errors import ApiError, to_api_error
from server_platform.limits import LARGE_BODY

MAX_SMALL_BODY = 1 << 16  # of a grant, an approval or a label

# A pause is many short sleeps, since hashing the task and sending it on use up the first few.
_SLEEP_S, _BYTES_PER_SLEEP = 0.005, 1 << 19
_COLLECT_AFTER_BYTES = 64 << 20


def require_key(gateway: Gateway, request: HTTPConnection) -> Caller:
    """Admits the holder of one of `api_keys` or `admin_keys`. With no keys, all are admins."""
    key, keys = bearer_token(request), gateway.keys
    if issuer_of(key) or id_patterns_for(key, gateway.config):
        raise ApiError(403, "forbidden", "This is for the caller's side, and not for an agent.")
    return keys.authenticate(request) if keys.required else keys.authorize_admin(request)


def require_admin(gateway: Gateway, request: Request) -> Caller:
    if not (caller := require_key(gateway, request)).is_admin:
        message = "This needs one of the gateway's admin_keys. Its api_keys only send tasks."
        raise ApiError(403, "forbidden", message)
    return caller


def require_key_or_token(gateway: Gateway, request: Request) -> Caller | TaskToken:
    if not issuer_of(token := bearer_token(request)):
        return require_key(gateway, request)
    if (task_token := gateway.tokens.get(token)) is None:
        raise ApiError(401, "unauthorized", "The task of this token has ended.")
    return task_token


def owner_scope(caller: Caller) -> str | None:
    """Returns the only owner whose rows the caller may see and change, or None for any."""
    return None if caller.is_admin else caller.name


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
    return failure_response(response_body(trace_id, task_id, error), status, error)


def failure_response(body: Any, status: int, error: ReachError) -> Response:
    response = as_json(body, status)
    if status == 503:
        response.headers["Retry-After"] = "1"
    elif status == 429 and (wait := (error.output or {}).get("retry_after")):
        response.headers["Retry-After"] = wait
    return response


class LargeBodyGate:
    """Large bodies go one by one, with pauses that leave the event loop to small requests."""

    def __init__(self) -> None:
        self._turn = asyncio.Lock()
        self._uncollected = 0

    async def decode(self, body: bytearray) -> Any:
        await self._turn.acquire()
        try:
            if has_too_many_values(body.decode("latin-1")):
                message = f"The body holds more than {MAX_VALUES:,} JSON values."
                raise ReachError("INVALID_ENVELOPE", message)
            return decode_json(body)
        finally:
            self._collect_garbage(len(body))
            self._release_after(1 + len(body) // _BYTES_PER_SLEEP)

    def _release_after(self, sleeps: int) -> None:
        if sleeps:
            asyncio.get_running_loop().call_later(_SLEEP_S, self._release_after, sleeps - 1)
        else:
            self._turn.release()

    def _collect_garbage(self, size: int) -> None:
        """A failed task stays in its traceback's cycle, and the collector counts only objects."""
        self._uncollected += size
        if self._uncollected > _COLLECT_AFTER_BYTES:
            self._uncollected = 0
            gc.collect()


async def decode_body(request: Request, body: bytearray) -> Any:
    if len(body) <= LARGE_BODY:
        return decode_json(body)
    return await request.app.state.large_bodies.decode(body)
