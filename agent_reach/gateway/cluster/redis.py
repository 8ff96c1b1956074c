"""Replicas that meet in Redis: each renews a lease there, and listens on a channel of its own."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from typing import Any

from pydantic_core import from_json, to_json
from redis import RedisError
from redis.asyncio import BlockingConnectionPool, Redis

from agent_reach.gateway.cluster.base import Cluster, Question, ReplicaGone
from agent_reach.gateway.core.background import Chores
from agent_reach.protocol.errors import ReachError
from router_model import InputError
from serving.platform.sqlite_file import StoreUnavailable

logger = logging.getLogger(__name__)

_BEAT_S = 0.5
_LEASE_S = 5
_PATIENCE_S = 3
_MEET_AGAIN_S = 20  # makes up for a message that was lost
_CONNECTIONS = 32
_LEASES = "reach:leases"
# By Redis's clock, since those of the replicas may differ.
_RENEW = (
    "local now = redis.call('TIME')[1] redis.call('ZADD', KEYS[1], now + ARGV[2], ARGV[1]) "
    "redis.call('ZREMRANGEBYSCORE', KEYS[1], 0, now) return redis.call('ZRANGE', KEYS[1], 0, -1)"
)


@contextmanager
def reachable() -> Iterator[None]:
    try:
        yield
    except (RedisError, OSError) as error:
        # Not its message, which callers would see, and which names the server.
        raise StoreUnavailable(f"Redis cannot be used ({type(error).__name__}).") from error


@dataclass(frozen=True)
class _Asked:
    replica: str
    answer: asyncio.Future[Any]
    on_event: Callable[[Any], None] | None


class RedisCluster(Cluster):
    def __init__(self, address: str) -> None:
        super().__init__()
        waits = dict.fromkeys(("timeout", "socket_timeout", "socket_connect_timeout"), _PATIENCE_S)
        try:
            pool = BlockingConnectionPool.from_url(address, max_connections=_CONNECTIONS, **waits)
        except ValueError as error:
            raise InputError(f"REACH_STORAGE_DSN is no address of Redis: {error}") from None
        self.redis: Any = Redis.from_pool(pool)
        self._chores = Chores()
        self._numbers = count(1)
        self._asked: dict[int, _Asked] = {}
        self._answering: dict[tuple[str, int], asyncio.Task[None]] = {}
        self._outbox: asyncio.Queue[tuple[str, bytes, int]] = asyncio.Queue()
        self._heard: dict[str, float] = {}
        self._listening_since: float | None = None
        self._met_at = 0.0

    @property
    def is_reachable(self) -> bool:
        return self._listening_since is not None

    def is_dead(self, replica: str) -> bool:
        """After an outage, the others first get time to come back."""
        settled = time.monotonic() - (self._listening_since or float("inf")) > _LEASE_S
        return settled and replica != self.id and replica not in self.others

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        self._chores.repeat(_BEAT_S, self._stay_in_touch)
        self._chores.repeat(0, self._publish)
        try:
            await asyncio.sleep(_BEAT_S / 2)  # to meet the others before the first request
            yield
        finally:
            self._chores.stop()
            with suppress(RedisError, OSError):
                await self.redis.zrem(_LEASES, self.id)

    def tell(self, replica: str, name: str, payload: Any) -> None:
        self._send(replica, "ask", 0, [name, payload])

    async def ask(
        self, replica: str, name: str, payload: Any, on_event: Callable[[Any], None] | None = None
    ) -> Any:
        if replica not in self.others:
            raise ReplicaGone(may_have_heard=False)
        number = next(self._numbers)
        asked = self._asked[number] = _Asked(replica, asyncio.Future(), on_event)
        self._send(replica, "ask", number, [name, payload])
        try:
            return await asked.answer
        except asyncio.CancelledError:
            self._send(replica, "drop", number, None)
            raise
        finally:
            del self._asked[number]

    def _send(self, replica: str, kind: str, number: int, body: Any) -> None:
        message = to_json([self.id, kind, number, body])
        self._outbox.put_nowait((replica, message, number if kind == "ask" else 0))

    async def _publish(self) -> None:
        sent = [await self._outbox.get()]
        sent += [self._outbox.get_nowait() for _ in range(self._outbox.qsize())]
        batch = self.redis.pipeline(transaction=False)
        for replica, message, _ in sent:
            batch.publish(f"reach:replica:{replica}", message)
        try:
            listeners = await batch.execute()
        except (RedisError, OSError):
            self._listening_since = None  # so that all start afresh
            return
        for (replica, _, number), heard in zip(sent, listeners, strict=True):
            if not heard:
                self._fail(self._asked.get(number), ReplicaGone(may_have_heard=False))
                self._heard[replica] = 0

    async def _stay_in_touch(self) -> None:
        """Until Redis fails. Nothing that was asked before can then be counted on."""
        try:
            with reachable():
                async with self.redis.pubsub(ignore_subscribe_messages=True) as channel:
                    await channel.subscribe(f"reach:replica:{self.id}")
                    await channel.get_message(timeout=_PATIENCE_S)  # the confirmation
                    self._listening_since, renew_at = time.monotonic(), 0.0
                    while self._listening_since:
                        if time.monotonic() > renew_at:
                            await self._renew()
                            renew_at = time.monotonic() + _BEAT_S
                        if message := await channel.get_message(timeout=_BEAT_S):
                            self._receive(*from_json(message["data"]))
        finally:
            self._listening_since = None
            for replica in list(self.others):
                self._part_from(replica)

    async def _renew(self) -> None:
        leased = set(
            map(bytes.decode, await self.redis.eval(_RENEW, 1, _LEASES, self.id, _LEASE_S))
        )
        now = time.monotonic()
        for replica in self.others - leased:
            if now - self._heard.get(replica, 0) > 2 * _BEAT_S:
                self._part_from(replica)
        again = now - self._met_at > _MEET_AGAIN_S
        self._met_at = now if again else self._met_at
        for replica in leased - {self.id} - (set() if again else self.others):
            self._meet(replica)

    def _meet(self, replica: str, *, greet: bool = True) -> None:
        if greet and replica not in self.others:
            self._send(replica, "hello", 0, None)
        self.others.add(replica)
        for listener in self.on_meeting:
            listener(replica)

    def _part_from(self, replica: str) -> None:
        self.others.discard(replica)
        self._heard.pop(replica, None)
        self._fail_questions_to(replica)
        for listener in self.on_parting:
            listener(replica)

    def _fail_questions_to(self, replica: str) -> None:
        for asked in self._asked.values():
            if asked.replica == replica:
                self._fail(asked, ReplicaGone(may_have_heard=True))

    def _fail(self, asked: _Asked | None, error: Exception) -> None:
        if asked and not asked.answer.done():
            asked.answer.set_exception(error)

    def _receive(self, sender: str, kind: str, number: int, body: Any) -> None:
        self._heard[sender] = time.monotonic()
        if kind == "hello":  # it had lost touch, and with that perhaps a question or an answer
            self._fail_questions_to(sender)
            self._meet(sender, greet=False)
        elif sender not in self.others:
            self._meet(sender)
        if kind == "ask":
            work = self._chores.start(self._answer(sender, number, *body))
            if number:
                self._answering[sender, number] = work
                work.add_done_callback(lambda _: self._answering.pop((sender, number)))
        elif kind == "drop" and (sender, number) in self._answering:
            self._answering[sender, number].cancel()
        elif (asked := self._asked.get(number)) and not asked.answer.done():
            if kind == "event" and asked.on_event:
                asked.on_event(body)
            elif kind == "answer":
                asked.answer.set_result(body)
            elif kind == "failure":
                self._fail(asked, ReachError(**body))

    async def _answer(self, sender: str, number: int, name: str, payload: Any) -> None:
        question = Question(
            sender, payload, lambda event: self._send(sender, "event", number, event)
        )
        try:
            kind, body = "answer", await self.handlers[name](question)
        except Exception:
            logger.exception("Another replica's question failed")
            kind, body = "failure", {"code": "AGENT_FAILED", "message": "The gateway failed."}
        if number:
            self._send(sender, kind, number, body)
