"""The routes that upload to and download from the object store."""

import asyncio

from fastapi import FastAPI, Request, Response
from fastapi.responses import StreamingResponse
from starlette.requests import ClientDisconnect

from agent_reach.gateway.api.requests import as_json, require_key
from agent_reach.gateway.auth.agents import id_patterns_for
from agent_reach.gateway.runtime.gateway import Gateway
from agent_reach.gateway.storage.objects import reference
from agent_reach.protocol.errors import ReachError
from server_platform.auth import bearer_token
from server_platform.errors import ApiError


def add_objects(app: FastAPI, gateway: Gateway) -> None:
    async def authorize(request: Request) -> str | None:
        """Any key or token will do, since an object's id is a secret. Returns a token's user."""
        key = bearer_token(request)
        for user_id in await gateway.tokens.find_user(key):
            return user_id
        if not id_patterns_for(key, gateway.config):
            require_key(gateway, request)
        return None

    @app.get("/v1/objects/{object_id}")
    async def read(request: Request, object_id: str) -> Response:
        await authorize(request)
        chunks = await asyncio.to_thread(gateway.objects.read, object_id)
        return StreamingResponse(chunks, media_type="application/json")

    @app.post("/v1/objects")
    async def write(request: Request) -> Response:
        user_id = await authorize(request)
        limit, size = gateway.config.max_output_bytes, 0
        try:
            async with gateway.objects.writing(user_id) as (object_id, write_chunk):
                async for chunk in request.stream():
                    if (size := size + len(chunk)) > limit:
                        message = f"An object may have {limit:,} bytes."
                        raise ApiError(413, "body_too_large", message)
                    await asyncio.to_thread(write_chunk, chunk)
            return as_json(reference(object_id, size), 201)
        except ClientDisconnect:
            raise ApiError(400, "incomplete_body", "The connection closed early.") from None
        except OSError as error:
            raise ReachError("STORE_UNAVAILABLE", "Large data could not be stored.") from error
