"""Answers `POST /route` ahead of FastAPI's router, which is slower than most decisions.

Under overload, the time spent on each rejection is lost to the accepted requests.
"""

from collections.abc import Awaitable, Callable
from types import SimpleNamespace

from fastapi import Request, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from server_platform.errors import HANDLED_ERRORS, Overloaded, error_response

_ROUTES = {path: SimpleNamespace(path=path) for path in ("/route", "/v1/route")}


class DirectRouteMiddleware:
    def __init__(self, app: ASGIApp, route: Callable[[Request], Awaitable[Response]]) -> None:
        self._app, self._route = app, route

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "POST" or scope["path"] not in _ROUTES:
            return await self._app(scope, receive, send)
        scope["route"] = _ROUTES[scope["path"]]
        request = Request(scope, receive)
        try:
            response = await self._route(request)
        except HANDLED_ERRORS as error:
            response = await error_response(request, error)
            scope["state"]["unlogged"] = isinstance(error, Overloaded)  # they would flood the log
        return await response(scope, receive, send)
