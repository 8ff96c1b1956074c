"""An agent's HTTP call goes to the replica that issued its token, whichever one it reached."""

import httpx
from fastapi import Request, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from agent_reach.gateway.api.requests import error_response
from agent_reach.gateway.auth.agents import issuer_of
from agent_reach.gateway.runtime.gateway import Gateway
from agent_reach.protocol.errors import ReachError
from server_platform.auth import bearer_token
from server_platform.errors import ApiError
from server_platform.limits import BodyBudgetMiddleware, read_body

_RELAYED = ("/v1/tools", "/v1/agent/reach")


class RelayMiddleware:
    def __init__(self, app: ASGIApp, gateway: Gateway) -> None:
        self._app, self._gateway = app, gateway
        inner = httpx.ASGITransport(BodyBudgetMiddleware(app, gateway.config.max_buffered_bytes))
        self._local = httpx.AsyncClient(transport=inner, base_url="http://relay")
        gateway.cluster.handlers["relay"] = self._serve

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        cluster = self._gateway.cluster
        may_relay = cluster.peers and scope["type"] == "http" and scope["path"].startswith(_RELAYED)
        token = bearer_token(request := Request(scope, receive)) if may_relay else ""
        if (issuer := issuer_of(token)) not in cluster.peers:
            await self._app(scope, receive, send)
            return
        try:
            body = await read_body(request, self._gateway.config.max_body_bytes)
            call = [request.method, scope["raw_path"].decode(), token, body.decode("latin-1")]
            status, text = await cluster.call(issuer, "relay", *call)
            response = Response(text, status, media_type="application/json")
        except (ApiError, ReachError) as error:
            response = await error_response(request, error)
        await response(scope, receive, send)

    async def _serve(self, method: str, path: str, token: str, body: str) -> tuple[int, str]:
        content, headers = body.encode("latin-1"), {"Authorization": f"Bearer {token}"}
        response = await self._local.request(method, path, content=content, headers=headers)
        return response.status_code, response.text
