"""The parts of a running gateway, wired together, and their periodic jobs."""

import asyncio
import os
import time
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from math import inf

from agent_reach.gateway.auth.agents import Suspensions, TaskTokens
from agent_reach.gateway.auth.consent import Approvals, Grants
from agent_reach.gateway.broker.broker import Broker
from agent_reach.gateway.cluster.base import Cluster
from agent_reach.gateway.config.loader import WatchedConfig
from agent_reach.gateway.config.schema import Config
from agent_reach.gateway.dispatch.delivery import Delivery
from agent_reach.gateway.dispatch.dispatcher import Dispatcher
from agent_reach.gateway.dispatch.workflows import Workflows
from agent_reach.gateway.runtime.task_search import TaskSearch
from agent_reach.gateway.runtime.tasks import TaskService
from agent_reach.gateway.runtime.tools import ToolProxy
from agent_reach.gateway.runtime.webhooks import Webhooks
from agent_reach.gateway.storage.base import StateStore
from agent_reach.gateway.storage.objects import ObjectStore
from agent_reach.gateway.telemetry.tracing import Tracer
from agent_reach.gateway.transports.json_client import JsonClient
from agent_reach.gateway.transports.upstream import UpstreamTransport
from agent_reach.gateway.transports.websocket import WebSocketTransport
from server_platform.auth import ApiKeys
from server_platform.logs import background_access_log
from server_platform.periodic import periodically
from server_platform.watch import POLL_S

_FLUSH_S = 0.1
_RECONCILE_S = 1
_EXPIRE_S = 600


class Gateway:
    """It must be created on the event loop that it will run on."""

    def __init__(self, watched: WatchedConfig, store: StateStore, cluster: Cluster, url: str):
        self.watched, self.store, self.cluster = watched, store, cluster
        self.objects = objects = ObjectStore(watched.value.locate(self.config.objects), store)
        self._exporter, self._expired_at = None, -inf
        if endpoint := self.config.otlp_endpoint or os.environ.get("OTEL_EXPORTER_OTLP_ENDPOINT"):
            from agent_reach.gateway.telemetry.otlp import OtlpExporter  # slow to import

            self._exporter = OtlpExporter(endpoint)
        tracer = Tracer(store, self._exporter.export if self._exporter else None)
        self.tokens, self.grants = TaskTokens(cluster), Grants(store)
        self.approvals = Approvals(self.grants, cluster)
        self.suspensions = Suspensions(store, cluster)

        self.broker = Broker(cluster, self.suspensions, watched)
        self.registry = self.broker.registry
        self._client = client = JsonClient(objects)

        upstream = UpstreamTransport(client, store, self.suspensions, url)
        self.health = upstream.health
        transports = WebSocketTransport(self.broker, store, objects), upstream  # in order of rank
        delivery = Delivery(transports, self.tokens)
        self.workflows = Workflows(delivery, store, objects)
        dispatcher = Dispatcher(delivery, self.workflows, store)
        self._webhooks = Webhooks(client, self.broker, store, watched)
        self.tasks = TaskService(dispatcher, tracer, store, cluster, self._webhooks, objects)
        self.task_search = TaskSearch(self.tasks, store, cluster)
        self.tools = ToolProxy(watched, self.grants, self.approvals, client, tracer, store)

    @property
    def config(self) -> Config:
        return self.watched.value.config

    @property
    def keys(self) -> ApiKeys:
        return ApiKeys(self.config.api_keys, self.config.admin_keys, not self.watched.no_auth)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        jobs = [
            (_FLUSH_S, self.store.flush),
            (_RECONCILE_S, self._reconcile),
            (_RECONCILE_S, self._check_store),
            (_RECONCILE_S, self.broker.sync_router),
            (_RECONCILE_S, self._expire),
            (0, self.broker.heartbeat),
        ]
        with background_access_log(), periodically(POLL_S, self.watched.reload):
            async with self.cluster.running():
                await self._reconcile()
                with ExitStack() as background:
                    for seconds, job in jobs:
                        background.enter_context(periodically(seconds, job))
                    yield
                await self.tasks.stop()
                self._webhooks.stop()
                await self.store.flush()
        await self._client.session.close()
        if self._exporter:
            self._exporter.close()

    async def drain(self) -> None:
        """The first step of a planned stop, while agents can still reach the gateway."""
        left = await self.tasks.drain(self.approvals.waiting_traces)
        self.approvals.close()
        if left:  # their agents must be told to stop before the connections close
            await asyncio.wait(left)
            await asyncio.sleep(_FLUSH_S)

    async def _reconcile(self) -> None:
        self.registry.wake_all()
        if self.watched.error:
            self.store.alert("config_broken")
        await self.suspensions.refresh()
        await self.tools.close_interrupted()
        await self.tasks.recover(self.watched.value)

    async def is_ready(self) -> bool:
        return self.cluster.is_reachable and await self.store.is_writable()

    async def _check_store(self) -> None:
        if self.store.batcher.failure or not await self.is_ready():
            self.store.alert("store_failed")

    async def _expire(self) -> None:
        """A row outlives its retention by a tenth of that, and by ten minutes at most."""
        days = self.config.retention_days
        if time.monotonic() - self._expired_at >= min(_EXPIRE_S, days * 86_400 / 10):
            self._expired_at = time.monotonic()
            await self.store.expire(days)
            await asyncio.to_thread(self.objects.expire, days)
