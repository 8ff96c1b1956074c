"""The way into and out of the object store, for those who have no driver for it."""

import asyncio

from fastapi import FastAPI, Request, Response
from fastapi.responses import StreamingResponse
from starlette.requests import ClientDisconnect

from agent_reach.gateway.api.access import admit_caller, as_json
from agent_reach.gateway.broker.registration import patterns_of
from agent_reach.gateway.runtime.gateway import Gateway
from agent_reach.protocol.errors import ReachError
from serving.platform.auth import bearer_token
from serving.platform.errors import ApiError


def add_objects(app: FastAPI, gateway: Gateway) -> None:
    async def admit(request: Request) -> None:
        key = bearer_token(request)
        if not (patterns_of(key, gateway.config) or await gateway.passes.is_valid(key)):
            admit_caller(gateway, request)

    @app.get("/v1/objects/{object_id}")
    async def read(request: Request, object_id: str) -> Response:
        await admit(request)
        chunks = await asyncio.to_thread(gateway.objects.read, object_id)
        return StreamingResponse(chunks, media_type="application/json")

    @app.post("/v1/objects")
    async def write(request: Request) -> Response:
        await admit(request)
        try:
            return as_json(await _stored(request, gateway), 201)
        except ClientDisconnect:
            raise ApiError(400, "incomplete_body", "The connection closed early.") from None
        except OSError as error:
            raise ReachError("STORE_UNAVAILABLE", "Large data could not be stored.") from error


async def _stored(request: Request, gateway: Gateway) -> dict[str, object]:
    limit, size = gateway.config.max_output_bytes, 0
    object_id, file = await asyncio.to_thread(gateway.objects.create)
    try:
        try:
            async for chunk in request.stream():
                if (size := size + len(chunk)) > limit:
                    raise ApiError(413, "body_too_large", f"An object may have {limit:,} bytes.")
                await asyncio.to_thread(file.write, chunk)
        finally:
            await asyncio.to_thread(file.close)
    except BaseException:
        gateway.objects.delete(object_id)
        raise
    return gateway.objects.reference(object_id, size)
