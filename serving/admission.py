"""Who may ask, and how much: keys, and the limit on a body."""

import hmac
from collections.abc import Iterable
from dataclasses import dataclass

from fastapi import Request
from starlette.requests import ClientDisconnect

from serving.errors import Refusal


@dataclass(frozen=True)
class Keys:
    routing: tuple[str, ...]
    admin: tuple[str, ...]

    def admit(self, request: Request) -> bool:
        """Refuse a caller who needs a key and has none. Returns whether it is an admin's."""
        if not (self.routing or self.admin):
            return False
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        offered = token.strip().encode("latin-1") if scheme.lower() == "bearer" else b""
        is_admin = _is_among(offered, self.admin)
        if not (offered and (is_admin or _is_among(offered, self.routing))):
            message = 'Send a valid key as "Authorization: Bearer KEY".'
            raise Refusal(401, "unauthorized", message, {"WWW-Authenticate": "Bearer"})
        return is_admin


def _is_among(offered: bytes, keys: Iterable[str]) -> bool:
    return any(hmac.compare_digest(offered, key.encode()) for key in keys)


async def read_body(request: Request, max_bytes: int) -> bytearray:
    """The body, refused as soon as it is known to be past the limit."""
    body = bytearray()
    declared = int(request.headers.get("content-length", 0))
    try:
        if declared <= max_bytes:
            async for chunk in request.stream():
                body += chunk
                if len(body) > max_bytes:
                    break
    except ClientDisconnect:
        raise Refusal(400, "incomplete_body", "The connection closed early.") from None
    if max(declared, len(body)) > max_bytes:
        raise Refusal(413, "body_too_large", f"The limit on a body is {max_bytes:,} bytes.")
    return body
