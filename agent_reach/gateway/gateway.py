"""The parts of a running gateway, put together."""

import asyncio
import logging
import os
import threading
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path

from agent_reach.gateway.a2a import A2a
from agent_reach.gateway.config import Config
from agent_reach.gateway.config_file import load_setup
from agent_reach.gateway.courier import Courier
from agent_reach.gateway.delivery import Delivery
from agent_reach.gateway.dispatcher import Dispatcher
from agent_reach.gateway.grants import Grants
from agent_reach.gateway.job import Current
from agent_reach.gateway.objects import Objects
from agent_reach.gateway.spans import Tracer
from agent_reach.gateway.state import State
from agent_reach.gateway.tasks import Tasks
from agent_reach.gateway.tools import Tools
from agent_reach.gateway.webhooks import Webhooks
from gateway_plugin import RoutingBackend
from router_model import InputError
from serving.admission import Keys
from serving.followed import POLL_S, Followed
from serving.json_log import background_access_log
from serving.periodic import every
from serving.settings import is_loopback

logger = logging.getLogger(__name__)

_FLUSH_S = 0.1
_EXPIRE_S = 600
_OLD_BACKEND_KEPT_S = 60


class Gateway:
    def __init__(self, path: Path, host: str, own_url: str, *, no_auth: bool) -> None:
        self._path, self._host, self._own_url, self._no_auth = path, host, own_url, no_auth
        self._files = load_setup(path).files
        self.followed = Followed(lambda: self._files, self._load)
        setup = self.current.setup
        self.state = State(setup.state_file, create=True)
        self.objects = Objects(setup.located(setup.config.objects))
        self.grants = Grants(self.state)

    @property
    def current(self) -> Current:
        return self.followed.value

    @property
    def config(self) -> Config:
        return self.current.setup.config

    @property
    def keys(self) -> Keys:
        """Every caller is trusted with everything, as an admin of the routing service is."""
        return Keys((), tuple(self.config.api_keys), loopback_only=not self._no_auth)

    def _load(self) -> Current:
        setup = load_setup(self._path)
        config, self._files = setup.config, setup.files
        if not (config.api_keys or self._no_auth or is_loopback(self._host)):
            raise InputError(
                f"Listening on {self._host} would let anyone use the agents. "
                f"Add api_keys to {self._path}, or pass --no-auth if something else guards it."
            )
        if config.tools and not config.api_keys:
            logger.warning(
                "With no api_keys, an agent can pose as a caller and grant itself tools."
            )
        if not config.router:
            return Current(setup, None)
        backend = RoutingBackend(
            setup.located(config.router),
            rules=setup.rules,
            timeout_ms=config.router_timeout_ms,
            api_key=config.router_key,
        )
        return Current(setup, backend)

    def _reload(self) -> None:
        old = self.current.backend
        if self.followed.refresh():
            logger.info("Loaded the configuration, with %d agents", len(self.config.agents))
            if old:
                closing = threading.Timer(_OLD_BACKEND_KEPT_S, old.close)
                closing.daemon = True
                closing.start()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        collector = None
        if endpoint := self.config.otlp_endpoint or os.environ.get("OTEL_EXPORTER_OTLP_ENDPOINT"):
            from agent_reach.gateway.otlp import (
                Collector,  # slow to import, and most do not need it
            )

            collector = Collector(endpoint)
        tracer = Tracer(self.state, collector.export if collector else None)
        courier = Courier(self.objects)
        a2a = A2a(courier, self.state)
        webhooks = Webhooks(courier.session, self.state, lambda: self.config.callback_hosts)
        self.delivery = Delivery(courier, a2a, tracer, self._own_url)
        dispatcher = Dispatcher(self.delivery, a2a, tracer, self.state)
        self.tasks = Tasks(dispatcher, tracer, self.state, webhooks)
        self.tools = Tools(lambda: self.current.setup, self.grants, courier, tracer, self.state)
        await self.state.write(
            "UPDATE audit SET outcome = 'interrupted' "
            "WHERE outcome IN ('awaiting_approval', 'started')"
        )
        with background_access_log(), every(POLL_S, self._reload):
            self.tasks.recover(self.current)
            chores = [_repeated(_FLUSH_S, self.tasks.flush), _repeated(_EXPIRE_S, self._expire)]
            yield
            await self.tasks.stop()
            webhooks.stop()
            for chore in chores:
                chore.cancel()
            await self.state.flush()
            await courier.session.close()
            if collector:
                collector.close()

    async def _expire(self) -> None:
        await self.state.expire(self.config.retention_days)
        await asyncio.to_thread(self.objects.expire, self.config.retention_days)


def _repeated(seconds: float, work: Callable[[], Awaitable[None]]) -> asyncio.Task[None]:
    async def repeat() -> None:
        while True:
            try:
                await work()
            except Exception:  # one failure must not end the work for good
                logger.exception("Background work failed")
            await asyncio.sleep(seconds)

    return asyncio.create_task(repeat())
