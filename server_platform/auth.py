"""API keys, and what a caller may do with or without one."""

import hmac
import ipaddress
from collections.abc import Iterable
from dataclasses import dataclass

from starlette.requests import HTTPConnection

from server_platform.errors import ApiError


@dataclass(frozen=True)
class ApiKeys:
    routing: tuple[str, ...]
    admin: tuple[str, ...]
    loopback_only: bool = True  # applies only when no keys are set

    @property
    def required(self) -> bool:
        return bool(self.routing or self.admin)

    def authenticate(self, request: HTTPConnection) -> bool:
        """Reject a caller who needs a key and has none. Return whether the key is an admin's."""
        if not self.required:
            return False
        # Behind a proxy, Authorization is the end user's and is meant for the agent.
        offered = (request.headers.get("x-reach-key") or bearer_token(request)).encode("latin-1")
        is_admin = _matches_any(offered, self.admin)
        if not (offered and (is_admin or _matches_any(offered, self.routing))):
            message = 'Send a valid key as "Authorization: Bearer KEY".'
            raise ApiError(401, "unauthorized", message, {"WWW-Authenticate": "Bearer"})
        return is_admin

    def authorize_write(self, request: HTTPConnection) -> bool:
        """Also reject other sites' pages, which could post here whenever no keys are set."""
        is_cross_site = request.headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if is_cross_site and not self.required:
            message = "A page of another site may not do this without a key."
            raise ApiError(403, "forbidden", message)
        return self.authenticate(request)

    def authorize_admin(self, request: HTTPConnection) -> bool:
        """Require an admin key or, when no keys are set, a loopback host name."""
        is_admin = self.authorize_write(request)
        if self.required:
            allowed = is_admin
        else:  # a site whose name is pointed at 127.0.0.1 would pass for our own
            allowed = not self.loopback_only or is_loopback(request.url.hostname or "")
        if not allowed:
            message = "This needs an admin key, or with no keys set, a loopback name."
            raise ApiError(403, "forbidden", message)
        return is_admin


def bearer_token(request: HTTPConnection) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _matches_any(offered: bytes, keys: Iterable[str]) -> bool:
    return any(hmac.compare_digest(offered, key.encode()) for key in keys)
