"""What the gateway passes on to its routing service, besides the requests to route."""

from typing import Any
from urllib.parse import quote

import aiohttp
from yarl import URL

from agent_reach.gateway.config.schema import Config
from agent_reach.protocol.errors import ReachError
from server_platform.auth import Caller

_TIMEOUT = aiohttp.ClientTimeout(total=60)


def has_service(config: Config) -> bool:
    """A bundle that routes in this process stores nothing."""
    return "://" in (config.router or "")


async def pass_on(config: Config, method: str, path: str, by: Caller, body: Any = None) -> Any:
    """`router_key` may be an admin's, so a caller who is none says so."""
    headers = {"Authorization": f"Bearer {config.router_key}"} if config.router_key else {}
    if not by.is_admin:
        headers["X-Reach-On-Behalf-Of"] = quote(by.name or "")
    try:
        url = URL(str(URL(config.router or "")).rstrip("/") + path, encoded=True)
        async with aiohttp.request(
            method, url, json=body, headers=headers, timeout=_TIMEOUT
        ) as got:
            if (fields := await got.json()) is not None and got.ok:
                return fields
            message = f"The routing service answered {got.status}: {fields['error']['message']}"
    except (aiohttp.ClientError, TimeoutError, ValueError, LookupError, TypeError):
        raise ReachError("ROUTER_FAILED", "The routing service gave no usable answer.") from None
    if got.status in (401, 403):
        message += " Check router_key."
    code = {404: "NOT_FOUND", 409: "INVALID_REQUEST", 422: "INVALID_REQUEST"}.get(got.status)
    raise ReachError(code or "ROUTER_FAILED", message)
