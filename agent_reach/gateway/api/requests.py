"""What all routes share: who may call, how a body is decoded, and the shape of a response."""

import asyncio
import gc
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Request, Response
from pydantic import BaseModel
from starlette.requests import HTTPConnection

from agent_reach.gateway.auth.agents import id_patterns_for, issuer_of
from agent_reach.gateway.core.job import TaskToken
from agent_reach.gateway.runtime.gateway import Gateway
from agent_reach.protocol.errors import ReachError
from agent_reach.protocol.json_codec import decode_json, encode_json
from router_model.schema.json_body import MAX_VALUES, has_too_many_values
from router_model.schema.request import validated
from server_platform.auth import Caller, bearer_token
from server_platform.errors import HANDLED_ERRORS, ApiError, to_api_error
from server_platform.limits import LARGE_BODY, read_body, weight_of

API_ERRORS = (ReachError, *HANDLED_ERRORS)
_MAX_SMALL_BODY = 1 << 16  # of a grant, an approval or a label

# A pause is many short sleeps, since hashing the task and sending it on use up the first few.
_SLEEP_S, _BYTES_PER_SLEEP = 0.005, 1 << 19
_COLLECT_AFTER_BYTES = 64 << 20

_Model = TypeVar("_Model", bound=BaseModel)


async def require_key(request: HTTPConnection) -> Caller:
    """Admits the holder of one of `api_keys` or `admin_keys`. With no keys, all are admins."""
    gateway: Gateway = request.app.state.gateway
    key, keys = bearer_token(request), gateway.keys
    if issuer_of(key) or id_patterns_for(key, gateway.config):
        raise ApiError(403, "forbidden", "This is for the caller's side, and not for an agent.")
    return keys.authenticate(request) if keys.required else keys.authorize_admin(request)


async def require_admin(request: Request) -> Caller:
    if not (caller := await require_key(request)).is_admin:
        message = "This needs one of the gateway's admin_keys. Its api_keys only send tasks."
        raise ApiError(403, "forbidden", message)
    return caller


async def require_key_or_token(request: Request) -> Caller | TaskToken:
    if not issuer_of(token := bearer_token(request)):
        return await require_key(request)
    task_token: TaskToken | None = request.app.state.gateway.tokens.get(token)
    if task_token is None:
        raise ApiError(401, "unauthorized", "The task of this token has ended.")
    return task_token


async def owner_scope(request: Request) -> str | None:
    """Returns the only owner whose rows the caller may see and change, or None for any."""
    caller = await require_key(request)
    return None if caller.is_admin else caller.name


AnyKey = Annotated[Caller, Depends(require_key)]
AdminKey = Annotated[Caller, Depends(require_admin)]
OwnerScope = Annotated[str | None, Depends(owner_scope)]


def as_json(body: Any, status: int = 200) -> Response:
    return Response(encode_json(body), status, media_type="application/json")


def status_and_error(error: Exception) -> tuple[int, ReachError]:
    """Takes any of `API_ERRORS`."""
    if isinstance(error, ReachError):
        return error.status, error
    cause = to_api_error(error)
    return cause.status_code, ReachError(cause.code.upper(), cause.detail)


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


async def read_json(request: Request, *, if_empty: bytes = b"") -> tuple[Any, int]:
    """Returns the body, and the memory that it takes."""
    body = await read_body(request, request.app.state.gateway.config.max_body_bytes)
    if len(body) <= LARGE_BODY:
        return decode_json(body or if_empty), weight_of(body)
    return await request.app.state.large_bodies.decode(body), weight_of(body)


async def read_model(request: Request, model: type[_Model]) -> _Model:
    """With no body, the fields are the query's."""
    body = await read_body(request, _MAX_SMALL_BODY)
    return validated(model, decode_json(body) if body else dict(request.query_params))
