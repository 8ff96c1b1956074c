"""The gateway's process."""

import asyncio
import gc
import logging.config
import socket
from contextlib import suppress
from pathlib import Path

import uvicorn

from agent_reach.gateway.api.app import create_app
from agent_reach.gateway.api.websocket_limits import WEBSOCKET_OPTIONS
from agent_reach.gateway.config.loader import WatchedConfig
from agent_reach.gateway.console.routes import add_console
from agent_reach.gateway.runtime.gateway import Gateway
from agent_reach.gateway.storage.backends import open_storage
from router_model import InputError
from server_platform.logs import LOG_CONFIG
from server_platform.startup import (
    SERVER_OPTIONS,
    exit_quietly_on_signals,
    favour_the_event_loop,
    listen,
)

logger = logging.getLogger(__name__)

_ACCEPTS_PER_ITERATION = 16


class _Server(uvicorn.Server):
    def __init__(self, options: uvicorn.Config, gateway: Gateway) -> None:
        super().__init__(options)
        self._gateway = gateway

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """uvicorn tells the application only after it has closed every connection."""
        await self._gateway.drain()
        await super().shutdown(sockets)


def run_gateway(
    path: Path | None, host: str, port: int, *, no_auth: bool, admin: bool, admin_port: int | None
) -> None:
    logging.config.dictConfig(LOG_CONFIG)
    watched = WatchedConfig(path, host, no_auth=no_auth)
    sockets = [listen(host, port)]
    if admin:
        sockets += _console_socket(host, admin_port, port + 1)
    console_port = sockets[1].getsockname()[1] if sockets[1:] else None
    # The event loop accepts one connection a socket in each iteration, and beside large bodies it
    # iterates slowly. So a burst of connections would keep a small request waiting to be accepted.
    sockets += [sockets[0].dup() for _ in range(_ACCEPTS_PER_ITERATION - 1)]
    hostname = socket.gethostname() if host in ("0.0.0.0", "::") else host
    origin = f"http://[{hostname}]" if ":" in hostname else f"http://{hostname}"

    async def serve() -> None:
        async with open_storage(watched.value, to_serve=True) as (store, cluster):
            app = create_app(gateway := Gateway(watched, store, cluster, f"{origin}:{port}"))
            add_console(app, gateway, console_port)
            logger.info("The gateway is at %s:%d", origin, port)
            if console_port:
                logger.info("Its console is at %s:%d", origin, console_port)
            _tune_gc()
            options = uvicorn.Config(app, **SERVER_OPTIONS, **WEBSOCKET_OPTIONS)
            await _Server(options, gateway).serve(sockets)

    _raise_file_limit()
    favour_the_event_loop()
    exit_quietly_on_signals()
    loop_factory = uvicorn.Config("", log_config=None).get_loop_factory()
    with asyncio.Runner(loop_factory=loop_factory) as loop:
        loop.run(serve())


def _console_socket(host: str, requested: int | None, default: int) -> list[socket.socket]:
    """The gateway starts without a console if only the default port is taken."""
    try:
        return [listen(host, requested or default)]
    except (InputError, OverflowError):
        if requested:
            raise
        logger.warning("Port %d is taken, so there is no console. Set --admin-port.", default)
        return []


def _tune_gc() -> None:
    """Each running task is dozens of objects, which the usual settings would scan over and over."""
    gc.freeze()
    gc.set_threshold(50_000)


def _raise_file_limit() -> None:
    """A broker may have more agents than the usual soft limit of 1,024 open files."""
    with suppress(ImportError, ValueError, OSError):
        import resource

        _, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard_limit, hard_limit))
