"""Webhooks and callbacks, which tell a caller at least once that its task has ended."""

import asyncio
from contextlib import suppress

from yarl import URL

from agent_reach.background import BackgroundJobs
from agent_reach.gateway.broker.broker import Broker
from agent_reach.gateway.broker.connection import BROKER, PeerRequest
from agent_reach.gateway.broker.messages import LOCAL, parse_callback, response_payload
from agent_reach.gateway.config.loader import WatchedConfig
from agent_reach.gateway.config.schema import Config
from agent_reach.gateway.core.errors import DeliveryError
from agent_reach.gateway.core.job import TaskRecord
from agent_reach.gateway.storage.base import StateStore
from agent_reach.gateway.storage.objects import ObjectStore
from agent_reach.gateway.storage.tables import TASKS
from agent_reach.gateway.transports.json_client import JsonClient
from agent_reach.protocol.envelope import as_header
from agent_reach.protocol.errors import ReachError
from agent_reach.protocol.frames import encode_call

_DELAYS_S = (0, 0.5, 1, 2, 4, 8, 15, 30, 60, 120, 300, 600)
_MAX_PENDING = 20_000
_TIMEOUT_S = 10
_MAX_OFFLINE_S = 86_400
_MAX_ATTEMPTS = 8
_ACK_TIMEOUT_S = 30


def check_callback(address: str | None, config: Config) -> None:
    if address and not _is_allowed(address, config):
        raise ReachError("CALLBACK_NOT_ALLOWED", "That host is not among callback_hosts.")


def _is_allowed(address: str, config: Config) -> bool:
    """The HTTP client's own parser reads the address, so the two cannot disagree on the host."""
    try:
        url = URL(address)
        names = {url.host, f"{url.host_subcomponent}:{url.port}"}
    except ValueError:
        return False
    is_listed = any(host.lower() in names for host in config.callback_hosts)
    return url.scheme in ("http", "https") and is_listed


class Webhooks:
    def __init__(
        self, client: JsonClient, broker: Broker, store: StateStore, watched: WatchedConfig
    ) -> None:
        self._client, self._broker, self._store, self._watched = client, broker, store, watched
        self._sending = BackgroundJobs()

    def send(self, record: TaskRecord) -> None:
        if len(self._sending) < _MAX_PENDING:
            self._sending.start(self._send(record, record.callback_url or ""))
        else:
            self._store.put_later(TASKS, record.row() | {"webhook": "failed"})

    def stop(self) -> None:
        """Unsent webhooks stay pending in the store."""
        self._sending.stop()

    async def _send(self, record: TaskRecord, url: str) -> None:
        if url.startswith(LOCAL):
            sent = await send_callback(record, self._broker, self._client.objects)
        else:
            sent = await self._post(record, url)
        self._store.put_later(TASKS, record.row() | {"webhook": "delivered" if sent else "failed"})

    async def _post(self, record: TaskRecord, url: str) -> bool:
        headers = {"x-trace-id": as_header(record.trace_id)}
        for delay_s in _DELAYS_S:
            await asyncio.sleep(delay_s)
            if not _is_allowed(url, self._watched.value.config):
                break
            with suppress(DeliveryError, TimeoutError, ValueError):
                post = self._client.open(url, record.to_dict(), headers)
                async with asyncio.timeout(_TIMEOUT_S), post as response:
                    if response.status < 300:
                        return True
        return False


async def send_callback(record: TaskRecord, broker: Broker, objects: ObjectStore) -> bool:
    """Returns whether the caller has acknowledged the result."""
    source, name = parse_callback(record)
    payload = await response_payload(record, objects) | {"callback": name}
    rpc_id = f"callback {record.id}"
    frame = encode_call("TASK_RESPONSE", BROKER, payload, rpc_id, trace_id=record.trace_id)
    request = PeerRequest(rpc_id, frame, _ACK_TIMEOUT_S, _ACK_TIMEOUT_S, needs_slot=False)
    for attempt in range(_MAX_ATTEMPTS):
        if (caller := await broker.registry.wait_for_agent(source, _MAX_OFFLINE_S)) is None:
            break
        outcome = await broker.request(caller, request, lambda event: None)
        if outcome["kind"] == "answer" and outcome["type"] != "ERROR":
            return True
        await asyncio.sleep(2**attempt / 2)
    return False
