"""The routes that add an agent to the running service, and remove it."""

import asyncio
from contextlib import suppress
from dataclasses import replace

from fastapi import FastAPI, Request
from pydantic import BaseModel, Field

from router_model import InputError, RequestError
from router_model.agents.capabilities import (
    OUT_OF_SCOPE,
    Capability,
    capability_from,
    is_out_of_scope,
)
from router_model.errors import Warn
from router_model.schema.json_body import decode_json
from server_platform.errors import ApiError
from server_platform.limits import read_body
from serving.api.schemas import Status, error_responses
from serving.runtime.service import Service
from serving.store import agents

_MAX_FILE_BYTES = 1 << 18
_MAX_NAME = 256
_BODY = {
    "required": True,
    "description": "A capability file, as JSON or YAML.",
    "content": {"application/json": {"schema": {"type": "object"}}},
}


class StoredAgent(BaseModel):
    name: str
    trained: bool = Field(description="The model already has it, so the file waits for training.")
    enabled: bool = Field(description="False if this file, another or the model disables it.")
    warnings: list[str] = Field(description="What was ignored in the file, and why.")


def add_agent_routes(app: FastAPI, service: Service) -> None:
    @app.put(
        "/agents/{name:path}",
        responses=error_responses(400, 401, 403, 409, 413, 422, 503),
        openapi_extra={"requestBody": _BODY},
    )
    async def put(request: Request, name: str) -> StoredAgent:
        """Add an agent with no training, or rename, merge, split or disable one."""
        service.keys.authorize_admin(request)
        body = await read_body(request, _MAX_FILE_BYTES)
        warnings: list[str] = []

        def add() -> None:
            file = sent = _parse_capability(body, name, warnings.append)
            service.live.refresh_added()  # another worker may have just added the other one
            stored = service.live.added(name)
            if stored and file == Capability(name, enabled=file.enabled):
                file = replace(stored, enabled=file.enabled)  # a switch, which must lose no text
            if conflict := service.live.conflict_with(file):
                raise ApiError(409, "name_conflict", conflict)
            if file != stored:  # gateways send files again, and each change rebuilds the router
                agents.put(service.agent_store, file)
                service.live.refresh_added()
            warnings.extend(filter(None, [service.live.ignored_in(sent)]))

        await asyncio.to_thread(add)
        return StoredAgent(
            name=name,
            trained=name in service.live.trained_names,
            enabled=service.live.router.policy.labels.is_available(name),
            warnings=warnings,
        )

    @app.delete("/agents/{name:path}", responses=error_responses(401, 403, 404, 409, 503))
    async def delete(request: Request, name: str) -> Status:
        """Undo a PUT: an added agent goes, and any other is as it was before."""
        service.keys.authorize_admin(request)
        if await asyncio.to_thread(agents.delete, service.agent_store, name):
            await asyncio.to_thread(service.live.refresh_added)
            return Status(status="deleted")
        if name in service.live.trained_names:
            message = 'It is part of the model. To take it out, PUT "enabled: false".'
            raise ApiError(409, "trained_agent", message)
        raise ApiError(404, "not_found", "No agent of this name was added.")


def _parse_capability(body: bytearray, name: str, warn: Warn) -> Capability:
    """The name in the path overrides the one in the body."""
    if not 0 < len(name.strip()) == len(name) <= _MAX_NAME or is_out_of_scope(name):
        message = f'A name has 1 to {_MAX_NAME} characters, and is not "{OUT_OF_SCOPE}".'
        raise ApiError(422, "invalid_request", message)
    try:
        document = body.decode("utf-8-sig")
        with suppress(RequestError):  # JSON may have tabs, which YAML refuses
            document = decode_json(document)
        return replace(capability_from(document, "the body", name, warn), name=name)
    except UnicodeError:
        raise ApiError(400, "invalid_request", "The body must be UTF-8.") from None
    except InputError as error:
        raise ApiError(422, "invalid_request", str(error)) from None
