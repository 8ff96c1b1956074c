"""The parts of a running gateway, put together."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from agent_reach.gateway.auth.grants import Grants
from agent_reach.gateway.auth.suspensions import Oversight
from agent_reach.gateway.auth.task_tokens import Passes
from agent_reach.gateway.broker.callbacks import Callbacks
from agent_reach.gateway.broker.connection import BROKER
from agent_reach.gateway.broker.connection_pool import Switchboard
from agent_reach.gateway.broker.registration import Joining
from agent_reach.gateway.broker.registry import Roster
from agent_reach.gateway.cluster.base import Cluster
from agent_reach.gateway.config.schema import Config
from agent_reach.gateway.config.watcher import FollowedConfig
from agent_reach.gateway.core.background import Chores
from agent_reach.gateway.core.job import Current
from agent_reach.gateway.dispatch.delivery import Delivery
from agent_reach.gateway.dispatch.dispatcher import Dispatcher
from agent_reach.gateway.dispatch.workflows import Workflows
from agent_reach.gateway.runtime.tasks import Tasks
from agent_reach.gateway.runtime.tools import Tools
from agent_reach.gateway.runtime.webhooks import Webhooks
from agent_reach.gateway.storage.base import State
from agent_reach.gateway.storage.objects import Objects
from agent_reach.gateway.telemetry.tracing import Tracer
from agent_reach.gateway.transports.a2a import A2a
from agent_reach.gateway.transports.http import Posting
from agent_reach.gateway.transports.json_client import Courier
from agent_reach.gateway.transports.websocket import Handover
from agent_reach.protocol.frames import as_call, envelope_of
from serving.platform.auth import ApiKeys
from serving.platform.logs import background_access_log

if TYPE_CHECKING:
    from agent_reach.gateway.telemetry.otlp import Collector

_FLUSH_S = 0.1
_LOOK_AROUND_S = 1
_EXPIRE_S = 600


class Gateway:
    """It is made on the event loop that it will run on."""

    def __init__(
        self, followed: FollowedConfig, state: State, cluster: Cluster, own_url: str
    ) -> None:
        self.followed, self.state, self.cluster = followed, state, cluster
        self.objects = objects = Objects(self.current.setup.located(self.config.objects))
        self._collector = _collector(self.config)
        tracer = Tracer(state, self._collector.export if self._collector else None)
        self.oversight = oversight = Oversight(state, cluster)
        self.passes, self.grants = Passes(cluster), Grants(state, cluster)

        self.roster = roster = Roster(cluster, lambda: oversight.suspended)
        self.switchboard = Switchboard(cluster, roster, lambda: self.config)
        self.joining = Joining(roster, lambda: self.current)
        handover = Handover(roster, self.switchboard, state, objects, oversight)
        callbacks = Callbacks(roster, self.switchboard, objects)

        self._courier = courier = Courier(objects)
        a2a = A2a(courier, state)
        posting = Posting(courier, a2a, own_url)
        self._webhooks = Webhooks(
            courier.session, callbacks, state, lambda: self.config.callback_hosts
        )

        delivery = Delivery(posting, handover, roster, self.passes, tracer, oversight)
        self.workflows = Workflows(delivery, state, objects, tracer)
        dispatcher = Dispatcher(delivery, self.workflows, roster, a2a, tracer, state)
        self.tasks = Tasks(dispatcher, tracer, state, cluster, self._webhooks, oversight)
        self.tools = Tools(lambda: self.current.setup, self.grants, courier, tracer, state)

    @property
    def current(self) -> Current:
        return self.followed.value

    @property
    def config(self) -> Config:
        return self.current.setup.config

    @property
    def keys(self) -> ApiKeys:
        """Every caller is trusted with everything, as an admin of the routing service is."""
        return ApiKeys((), tuple(self.config.api_keys), loopback_only=not self.followed.no_auth)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        chores = Chores()
        with background_access_log(), self.followed.following():
            async with self.cluster.running():
                await self._look_around()
                chores.repeat(_FLUSH_S, self.state.flush)
                chores.repeat(_LOOK_AROUND_S, self._look_around)
                chores.repeat(_LOOK_AROUND_S, self.joining.remind_router)
                chores.repeat(_EXPIRE_S, self._expire)
                chores.repeat(0, self._ping)
                yield
                chores.stop()
                await self.tasks.stop()
                self._webhooks.stop()
                await self.state.flush()
        await self._courier.session.close()
        if self._collector:
            self._collector.close()

    async def _look_around(self) -> None:
        self.roster.look_again()
        if self.followed.error:
            self.oversight.alert("config_broken")
        if self.state.failing or not self.cluster.is_reachable:
            self.oversight.alert("store_failed")
        await self.oversight.refresh()
        await self.tools.close_interrupted()
        await self.tasks.recover(self.current)

    async def _ping(self) -> None:
        await asyncio.sleep(self.config.heartbeat_ms / 1000)
        frame = as_call(envelope_of("PING", BROKER, {}))
        for peer in self.switchboard.peers.values():
            peer.ping(frame)

    async def _expire(self) -> None:
        await self.state.expire(self.config.retention_days)
        await asyncio.to_thread(self.objects.expire, self.config.retention_days)


def _collector(config: Config) -> "Collector | None":
    if not (endpoint := config.otlp_endpoint or os.environ.get("OTEL_EXPORTER_OTLP_ENDPOINT")):
        return None
    from agent_reach.gateway.telemetry.otlp import (
        Collector,  # slow to import, and most do not need it
    )

    return Collector(endpoint)
