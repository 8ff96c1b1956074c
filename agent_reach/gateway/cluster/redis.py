"""A cluster over Redis: each replica renews a lease there, and listens on its own channel."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Any

from pydantic_core import from_json, to_json
from redis import RedisError
from redis.asyncio import BlockingConnectionPool, Redis

from agent_reach.background import BackgroundJobs
from agent_reach.gateway.cluster.base import Cluster, Holder, OnEvent, ReplicaGone
from agent_reach.protocol.errors import ReachError
from router_model import InputError
from server_platform.periodic import periodically
from server_platform.sqlite_file import StoreUnavailable

logger = logging.getLogger(__name__)

_HEARTBEAT_S = 0.5
_LEASE_S = 5
_TIMEOUT_S = 3
_RESYNC_S = 20  # a periodic resync repairs what a lost message missed
_CONNECTIONS = 32
_LEASES = "reach:leases"
# Leases use Redis's clock, since the clocks of the replicas may differ.
_RENEW = (
    "local now = redis.call('TIME')[1] redis.call('ZADD', KEYS[1], now + ARGV[2], ARGV[1]) "
    "redis.call('ZREMRANGEBYSCORE', KEYS[1], 0, now) return redis.call('ZRANGE', KEYS[1], 0, -1)"
)
# KEYS: the lock, the leases. ARGV: the claim, the nonce of the claim to evict, the time to live.
_LOCK = """
local holder = redis.call('GET', KEYS[1])
if holder then
  local replica, nonce = string.match(holder, '^%["(%x+)","(%x+)"')
  local lease = tonumber(redis.call('ZSCORE', KEYS[2], replica) or 0)
  if nonce ~= ARGV[2] and lease > tonumber(redis.call('TIME')[1]) then return holder end
end
redis.call('SET', KEYS[1], ARGV[1], 'EX', ARGV[3])
"""
_UNLOCK = "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end"
_LOCK_TTL_S = 7 * 86_400  # this only clears away what killed replicas leave


@contextmanager
def redis_errors() -> Iterator[None]:
    try:
        yield
    except (RedisError, OSError) as error:
        # The original message names the server, so callers must not see it.
        raise StoreUnavailable(f"Redis cannot be used ({type(error).__name__}).") from error


@dataclass(frozen=True)
class _PendingCall:
    replica: str
    result: asyncio.Future[Any]
    on_event: OnEvent | None

    def fail(self, error: Exception) -> None:
        if not self.result.done():
            self.result.set_exception(error)


class RedisCluster(Cluster):
    def __init__(self, address: str) -> None:
        super().__init__()
        limits = dict.fromkeys(("timeout", "socket_timeout", "socket_connect_timeout"), _TIMEOUT_S)
        try:
            pool = BlockingConnectionPool.from_url(address, max_connections=_CONNECTIONS, **limits)
        except ValueError as error:
            raise InputError(f"REACH_STORAGE_DSN is no address of Redis: {error}") from None
        self.redis: Any = Redis.from_pool(pool)
        self._background = BackgroundJobs()
        self._call_ids = count(1)
        self._pending: dict[int, _PendingCall] = {}
        self._serving: dict[tuple[str, int], asyncio.Task[None]] = {}
        self._outbox: asyncio.Queue[tuple[str, bytes, int]] = asyncio.Queue()
        self._last_seen: dict[str, float] = {}
        self._listening_since: float | None = None
        self._synced_at = 0.0

    @property
    def is_reachable(self) -> bool:
        return self._listening_since is not None

    def is_dead(self, replica: str) -> bool:
        """After an outage, the peers get one lease period to come back."""
        settled = time.monotonic() - (self._listening_since or float("inf")) > _LEASE_S
        return settled and replica != self.id and replica not in self.peers

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        try:
            with periodically(_HEARTBEAT_S, self._listen), periodically(0, self._publish):
                await asyncio.sleep(_HEARTBEAT_S / 2)  # peers should be known before any request
                yield
        finally:
            self._background.stop()
            with suppress(RedisError, OSError):
                await self.redis.zrem(_LEASES, self.id)

    async def lock(self, name: str, claim: Holder, evict: Holder | None = None) -> Holder | None:
        values = to_json(claim), evict.nonce if evict else "", _LOCK_TTL_S
        try:
            with redis_errors():
                holder = await self.redis.eval(_LOCK, 2, f"reach:lock:{name}", _LEASES, *values)
        except StoreUnavailable as error:
            raise ReachError("STORE_UNAVAILABLE", str(error)) from None
        return Holder(*from_json(holder)) if holder else None

    def unlock(self, name: str, claim: Holder) -> None:
        async def delete() -> None:
            with suppress(RedisError, OSError):
                await self.redis.eval(_UNLOCK, 1, f"reach:lock:{name}", to_json(claim))

        self._background.start(delete())

    def notify(self, replica: str, name: str, *arguments: Any) -> None:
        if replica == self.id:
            super().notify(replica, name, *arguments)
        else:
            self._send(replica, "ask", 0, [name, arguments, False])

    async def call(
        self, replica: str, name: str, *arguments: Any, on_event: OnEvent | None = None
    ) -> Any:
        if replica not in self.peers:
            return await super().call(replica, name, *arguments, on_event=on_event)
        call_id = next(self._call_ids)
        pending = self._pending[call_id] = _PendingCall(replica, asyncio.Future(), on_event)
        self._send(replica, "ask", call_id, [name, arguments, bool(on_event)])
        try:
            return await pending.result
        except asyncio.CancelledError:
            self._send(replica, "drop", call_id, None)
            raise
        finally:
            del self._pending[call_id]

    def _send(self, replica: str, kind: str, call_id: int, body: Any) -> None:
        message = to_json([self.id, kind, call_id, body])
        self._outbox.put_nowait((replica, message, call_id if kind == "ask" else 0))

    async def _publish(self) -> None:
        sent = [await self._outbox.get()]
        sent += [self._outbox.get_nowait() for _ in range(self._outbox.qsize())]
        batch = self.redis.pipeline(transaction=False)
        for replica, message, _ in sent:
            batch.publish(f"reach:replica:{replica}", message)
        try:
            listeners = await batch.execute()
        except (RedisError, OSError):
            self._listening_since = None  # this makes the listener reconnect and resync
            return
        for (replica, _, call_id), received in zip(sent, listeners, strict=True):
            if not received:
                if pending := self._pending.get(call_id):
                    pending.fail(ReplicaGone(may_have_arrived=False))
                self._last_seen[replica] = 0

    async def _listen(self) -> None:
        """Receives messages until Redis fails, and then fails all pending calls."""
        try:
            with redis_errors():
                async with self.redis.pubsub(ignore_subscribe_messages=True) as channel:
                    await channel.subscribe(f"reach:replica:{self.id}")
                    await channel.get_message(timeout=_TIMEOUT_S)  # this confirms the subscription
                    self._listening_since, renew_at = time.monotonic(), 0.0
                    while self._listening_since:
                        if time.monotonic() > renew_at:
                            await self._renew()
                            renew_at = time.monotonic() + _HEARTBEAT_S
                        if message := await channel.get_message(timeout=_HEARTBEAT_S):
                            self._receive(*from_json(message["data"]))
        finally:
            self._listening_since = None
            for replica in list(self.peers):
                self._remove_peer(replica)

    async def _renew(self) -> None:
        members = await self.redis.eval(_RENEW, 1, _LEASES, self.id, _LEASE_S)
        leased, now = set(map(bytes.decode, members)), time.monotonic()
        for replica in self.peers - leased:
            if now - self._last_seen.get(replica, 0) > 2 * _HEARTBEAT_S:
                self._remove_peer(replica)
        resync = now - self._synced_at > _RESYNC_S
        self._synced_at = now if resync else self._synced_at
        for replica in leased - {self.id} - (set() if resync else self.peers):
            self._add_peer(replica)

    def _add_peer(self, replica: str, *, greet: bool = True) -> None:
        if greet and replica not in self.peers:
            self._send(replica, "hello", 0, None)
        self.peers.add(replica)
        for listener in self.on_join:
            listener(replica)

    def _remove_peer(self, replica: str) -> None:
        self.peers.discard(replica)
        self._last_seen.pop(replica, None)
        self._fail_calls_to(replica)
        for listener in self.on_leave:
            listener(replica)

    def _fail_calls_to(self, replica: str) -> None:
        for pending in self._pending.values():
            if pending.replica == replica:
                pending.fail(ReplicaGone(may_have_arrived=True))

    def _receive(self, sender: str, kind: str, call_id: int, body: Any) -> None:
        self._last_seen[sender] = time.monotonic()
        if kind == "hello":  # the sender has reconnected, and may have lost a call or a result
            self._fail_calls_to(sender)
            self._add_peer(sender, greet=False)
        elif sender not in self.peers:
            self._add_peer(sender)
        if kind == "ask":
            work = self._background.start(self._serve(sender, call_id, *body))
            if call_id:
                self._serving[sender, call_id] = work
                work.add_done_callback(lambda _: self._serving.pop((sender, call_id)))
        elif kind == "drop" and (sender, call_id) in self._serving:
            self._serving[sender, call_id].cancel()
        elif (pending := self._pending.get(call_id)) and not pending.result.done():
            if kind == "event" and pending.on_event:
                pending.on_event(body)
            elif kind == "answer":
                pending.result.set_result(body)
            elif kind == "failure":
                pending.fail(ReachError(**body))

    async def _serve(self, sender: str, call_id: int, name: str, args: Any, events: bool) -> None:
        on_event = partial(self._send, sender, "event", call_id) if events else None
        try:
            kind, body = "answer", await self.call(self.id, name, *args, on_event=on_event)
        except Exception:
            logger.exception("Another replica's question failed")
            kind, body = "failure", {"code": "AGENT_FAILED", "message": "The gateway failed."}
        if call_id:
            self._send(sender, kind, call_id, body)
