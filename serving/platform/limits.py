"""The limit on the size of a request's body."""

from fastapi import Request
from starlette.requests import ClientDisconnect

from serving.platform.errors import ApiError


def declared_size(request: Request) -> int:
    return int(request.headers.get("content-length", 0))


async def read_body(request: Request, max_bytes: int) -> bytearray:
    """The body, refused as soon as it is known to be past the limit."""
    body = bytearray()
    declared = declared_size(request)
    try:
        if declared <= max_bytes:
            async for chunk in request.stream():
                body += chunk
                if len(body) > max_bytes:
                    break
    except ClientDisconnect:
        raise ApiError(400, "incomplete_body", "The connection closed early.") from None
    if max(declared, len(body)) > max_bytes:
        raise ApiError(413, "body_too_large", f"The limit on a body is {max_bytes:,} bytes.")
    return body
