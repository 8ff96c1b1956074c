"""Who may ask, and how much: keys, and the limit on a body."""

import hmac
from collections.abc import Iterable
from dataclasses import dataclass

from fastapi import Request
from starlette.requests import ClientDisconnect, HTTPConnection

from serving.errors import Refusal
from serving.settings import is_loopback


@dataclass(frozen=True)
class Keys:
    routing: tuple[str, ...]
    admin: tuple[str, ...]
    loopback_only: bool = True  # where there are no keys

    def admit(self, request: HTTPConnection) -> bool:
        """Refuse a caller who needs a key and has none. Returns whether it is an admin's."""
        if not (self.routing or self.admin):
            return False
        # Behind a proxy, Authorization is the end user's and is meant for the agent.
        offered = (request.headers.get("x-reach-key") or bearer_of(request)).encode("latin-1")
        is_admin = _is_among(offered, self.admin)
        if not (offered and (is_admin or _is_among(offered, self.routing))):
            message = 'Send a valid key as "Authorization: Bearer KEY".'
            raise Refusal(401, "unauthorized", message, {"WWW-Authenticate": "Bearer"})
        return is_admin

    def admit_writer(self, request: HTTPConnection) -> bool:
        """With no keys, any page in the operator's browser could otherwise post here."""
        from_elsewhere = request.headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if from_elsewhere and not (self.routing or self.admin):
            raise Refusal(403, "forbidden", "A page of another site may not do this without a key.")
        return self.admit(request)

    def admit_admin(self, request: HTTPConnection) -> bool:
        """For what shows other people's requests. With no keys set, none is asked for."""
        is_admin = self.admit_writer(request)
        if self.routing or self.admin:
            allowed = is_admin
        else:  # a site whose name is pointed at 127.0.0.1 would pass for our own
            allowed = not self.loopback_only or is_loopback(request.url.hostname or "")
        if not allowed:
            raise Refusal(
                403, "forbidden", "This needs an admin key, or with no keys set, a loopback name."
            )
        return is_admin


def bearer_of(request: HTTPConnection) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def _is_among(offered: bytes, keys: Iterable[str]) -> bool:
    return any(hmac.compare_digest(offered, key.encode()) for key in keys)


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
        raise Refusal(400, "incomplete_body", "The connection closed early.") from None
    if max(declared, len(body)) > max_bytes:
        raise Refusal(413, "body_too_large", f"The limit on a body is {max_bytes:,} bytes.")
    return body
