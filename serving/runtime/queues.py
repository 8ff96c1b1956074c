"""Bounded request queues with load shedding. Each size has its own, so small requests stay fast."""

import asyncio
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from fastapi import Request

from serving.platform.errors import ApiError

SMALL_BODY = 1 << 10
LARGE_BODY = 1 << 18

_MIN_CAPACITY = 8  # one slow request says little about the next few
_COOLDOWN_S = 1.0
_OVERLOAD_SHARE = 0.25  # of the longest wait, since a queue that never drains only adds delay
_BULK_WAIT_FACTOR = 20  # times the other queues' longest wait
_EWMA_WEIGHT = 0.05
_DISCONNECT_CHECK_S = 0.025  # checking costs time, and no client gives up sooner
# The event loop accepts one connection an iteration, and those not yet accepted wait unseen.
_YIELDS, _YIELDS_WHEN_BUSY = 3, 8

_Result = TypeVar("_Result")


class Overloaded(ApiError):
    def __init__(self) -> None:
        super().__init__(503, "overloaded", "The router is busy. Try again.", {"Retry-After": "1"})


class RequestQueue:
    """With no threads, work runs on the event loop, for tasks cheaper than a thread switch."""

    def __init__(self, threads: int, max_wait_s: float, max_waiting: int) -> None:
        self._pool = ThreadPoolExecutor(threads, thread_name_prefix="route") if threads else None
        self._concurrency = max(1, threads)
        self._slots = asyncio.Semaphore(self._concurrency)
        self._max_wait_s, self._max_waiting = max_wait_s, max_waiting
        self._shed_after_s = 1.4 * _OVERLOAD_SHARE * max_wait_s
        self._in_flight = self._reserved = 0
        self._service_time_s = 0.002  # a moving average, with the event loop's other work
        self._overloaded_until = 0.0

    def has_room(self) -> bool:
        """A burst may queue for `max_wait_s`. After an overflow, a much shorter limit applies."""
        waiting, now = self._in_flight - self._concurrency, time.monotonic()
        wait_s = waiting * self._service_time_s / self._concurrency
        limit_s = self._max_wait_s * (_OVERLOAD_SHARE if now < self._overloaded_until else 1)
        is_soon = waiting < _MIN_CAPACITY or wait_s < limit_s
        if is_soon and waiting + self._reserved < self._max_waiting:
            return True
        self._overloaded_until = now + _COOLDOWN_S
        return False

    @contextmanager
    def reserve(self) -> Iterator[None]:
        """Hold a place while a body is read, which takes memory too, or raise `Overloaded`."""
        if not self.has_room():
            raise Overloaded
        self._reserved += 1
        try:
            yield
        finally:
            self._reserved -= 1

    async def run(
        self, request: Request, work: Callable[[], _Result], *, accepted: bool = False
    ) -> _Result:
        """Raises `Overloaded`, unless this is more work for a request that was `accepted`."""
        if not (accepted or self.has_room()):
            raise Overloaded
        arrived = time.monotonic()
        self._in_flight += 1
        try:
            async with self._slots:
                now = time.monotonic()
                waited = now - arrived
                if now < self._overloaded_until and not accepted and waited > self._shed_after_s:
                    raise Overloaded
                may_be_gone = accepted or waited > _DISCONNECT_CHECK_S
                if may_be_gone and await request.is_disconnected():
                    raise ApiError(499, "client_gone", "The connection closed before its turn.")
                result = await self._execute(work)
                self._service_time_s += _EWMA_WEIGHT * (
                    time.monotonic() - now - self._service_time_s
                )
                return result
        finally:
            self._in_flight -= 1

    async def _execute(self, work: Callable[[], _Result]) -> _Result:
        if self._pool:
            return await asyncio.get_running_loop().run_in_executor(self._pool, work)
        # Whoever has arrived meanwhile joins the queue, or is refused, before the loop is taken.
        for _ in range(_YIELDS_WHEN_BUSY if self._in_flight > _MIN_CAPACITY else _YIELDS):
            await asyncio.sleep(0)
        return work()


class RequestQueues:
    def __init__(self, max_wait_s: float) -> None:
        self.small = RequestQueue(0, max_wait_s, 2000)
        self.medium = RequestQueue(2, max_wait_s, 1000)
        self.bulk = RequestQueue(1, _BULK_WAIT_FACTOR * max_wait_s, 64)

    def for_size(self, size: int) -> RequestQueue:
        if size <= SMALL_BODY:
            return self.small
        return self.medium if size <= LARGE_BODY else self.bulk
