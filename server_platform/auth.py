"""API keys, and what a caller may do with or without one."""

import hashlib
import hmac
import ipaddress
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from urllib.parse import unquote

from starlette.requests import HTTPConnection

from server_platform.errors import ApiError

_MAX_NAME = 100


@dataclass(frozen=True)
class Caller:
    name: str | None  # of the key, and None when no keys are set
    is_admin: bool


@dataclass(frozen=True)
class ApiKeys:
    """Each key under its name."""

    routing: Mapping[str, str] = field(repr=False)
    admin: Mapping[str, str] = field(repr=False)
    loopback_only: bool = True  # applies only when no keys are set

    @property
    def required(self) -> bool:
        return bool(self.routing or self.admin)

    def authenticate(self, request: HTTPConnection) -> Caller:
        """Reject a caller who needs a key and has none."""
        caller = self._identify(request)
        # A gateway that relays its own caller's request steps down to a routing key.
        if other := unquote(request.headers.get("x-reach-on-behalf-of", ""))[:_MAX_NAME]:
            return Caller(f"{caller.name}/{other}" if caller.name else other, is_admin=False)
        return caller

    def _identify(self, request: HTTPConnection) -> Caller:
        if not self.required:
            # Everyone is an admin, but for a site that points its own name at 127.0.0.1.
            is_local = not self.loopback_only or is_loopback(request.url.hostname or "")
            return Caller(None, is_admin=is_local)
        # Behind a proxy, Authorization is the end user's and is meant for the agent.
        offered = (request.headers.get("x-reach-key") or bearer_token(request)).encode("latin-1")
        for keys, is_admin in ((self.admin, True), (self.routing, False)):
            for name, key in keys.items():
                if offered and hmac.compare_digest(offered, key.encode()):
                    return Caller(name, is_admin)
        message = 'Send a valid key as "Authorization: Bearer KEY".'
        raise ApiError(401, "unauthorized", message, {"WWW-Authenticate": "Bearer"})

    def authorize_write(self, request: HTTPConnection) -> Caller:
        """Also reject other sites' pages, which could post here whenever no keys are set."""
        is_cross_site = request.headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if is_cross_site and not self.required:
            message = "A page of another site may not do this without a key."
            raise ApiError(403, "forbidden", message)
        return self.authenticate(request)

    def authorize_admin(self, request: HTTPConnection) -> Caller:
        caller = self.authorize_write(request)
        if caller.is_admin:
            return caller
        if caller.name:
            raise ApiError(403, "forbidden", "This needs an admin key.")
        raise ApiError(
            403,
            "forbidden",
            f'With no keys set, this is answered at localhost, not at "{request.url.hostname}". '
            "Set an admin key, or start the server with --no-auth if something else guards it.",
        )


def named(keys: Iterable[str] | Mapping[str, str]) -> dict[str, str]:
    """Keys that came without names get one that is the same in every process."""
    return dict(keys) if isinstance(keys, Mapping) else {_name_of(key): key for key in keys}


@lru_cache
def _name_of(key: str) -> str:
    """Names are stored and shown, so the hash is short and slow, as a weak key needs."""
    digest = hashlib.scrypt(key.encode(), salt=b"reach-router key name", n=1 << 14, r=8, p=1)
    return f"key-{digest.hex()[:8]}"


def bearer_token(request: HTTPConnection) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
