"""The gateway's process."""

import asyncio
import gc
import logging.config
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import uvicorn
from filelock import FileLock, Timeout

from agent_reach.gateway.api.app import create_app
from agent_reach.gateway.api.websocket import WEBSOCKET_OPTIONS
from agent_reach.gateway.config.watcher import FollowedConfig
from agent_reach.gateway.runtime.gateway import Gateway
from agent_reach.gateway.storage.backends import opened, storage_of
from router_model import InputError
from serving.platform.logs import LOG_CONFIG
from serving.platform.startup import SERVER_OPTIONS, exit_quietly_on_signals, listen

logger = logging.getLogger(__name__)


def run_gateway(
    path: Path | None, host: str, port: int, *, no_auth: bool, admin: bool, admin_port: int | None
) -> None:
    logging.config.dictConfig(LOG_CONFIG)
    followed = FollowedConfig(path, host, no_auth=no_auth)
    sockets = [listen(host, port)]
    if admin:
        sockets += _console_socket(host, admin_port, port + 1)
    console_port = sockets[1].getsockname()[1] if sockets[1:] else None
    reachable = socket.gethostname() if host in ("0.0.0.0", "::") else host
    origin = f"http://[{reachable}]" if ":" in reachable else f"http://{reachable}"

    async def serve() -> None:
        async with opened(followed.value.setup, create=True) as (state, cluster):
            app = create_app(Gateway(followed, state, cluster, f"{origin}:{port}"), console_port)
            logger.info("The gateway is at %s:%d", origin, port)
            if console_port:
                logger.info("Its console is at %s:%d", origin, console_port)
            _collect_less_often()
            options = uvicorn.Config(app, **SERVER_OPTIONS, **WEBSOCKET_OPTIONS)
            await uvicorn.Server(options).serve(sockets)

    _allow_many_connections()
    exit_quietly_on_signals()
    loop_factory = uvicorn.Config("", log_config=None).get_loop_factory()
    with (
        _alone_on(storage_of(followed.value.setup)),
        asyncio.Runner(loop_factory=loop_factory) as loop,
    ):
        loop.run(serve())


def _console_socket(host: str, asked: int | None, usual: int) -> list[socket.socket]:
    """A port that nobody asked for is no reason not to start."""
    try:
        return [listen(host, asked or usual)]
    except (InputError, OverflowError):
        if asked:
            raise
        logger.warning("Port %d is taken, so there is no console. Set --admin-port.", usual)
        return []


@contextmanager
def _alone_on(storage: Path | str) -> Iterator[None]:
    """Two gateways on one file would each take up the other's tasks."""
    if isinstance(storage, str):
        yield
        return
    try:
        with FileLock(f"{storage}.lock", timeout=2):
            yield
    except Timeout:
        raise InputError(
            f"{storage}: another gateway is using it. Give each its own state, or use Redis."
        ) from None


def _collect_less_often() -> None:
    """Each running task is dozens of objects, which the usual settings would scan over and over."""
    gc.freeze()
    gc.set_threshold(50_000)


def _allow_many_connections() -> None:
    """The usual soft limit of 1,024 open files is fewer than a broker's agents."""
    with suppress(ImportError, ValueError, OSError):
        import resource

        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
