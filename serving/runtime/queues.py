"""Bounded request queues with load shedding. Each size has its own, so small requests stay fast."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from fastapi import Request

from router_model import RouteRequest
from server_platform.errors import ApiError, Overloaded
from server_platform.limits import LARGE_BODY, is_gone

_SMALL_BODY = 1 << 10

_MAX_SMALL_MESSAGES = 4  # the model may read each of them
_MIN_CAPACITY = 8  # one slow request says little about the next few
_COOLDOWN_S = 1.0
_OVERLOAD_SHARE = 0.25  # of the longest wait, since a queue that never drains only adds delay
_BULK_WAIT_FACTOR = 20  # times the other queues' longest wait
_EWMA_WEIGHT = 0.05
# The event loop accepts one connection an iteration, and those not yet accepted wait unseen.
_YIELDS, _YIELDS_WHEN_BUSY = 3, 8
_YIELD_AFTER_S = 0.002  # of work on the event loop

# A request's work is its guessed time in seconds. Each queue learns how far the guesses are off.
_WORK_PER_REQUEST = 0.002
_WORK_PER_ENCODED_BYTE, _MAX_ENCODED_BYTES = 2e-6, 4096
_WORK_PER_BYTE = 2e-8
_EXPLAIN_FACTOR, _SPLIT_FACTOR = 10, 2

_Result = TypeVar("_Result")


class RequestQueue:
    """With no threads, jobs run on the event loop, for those cheaper than a thread switch."""

    def __init__(self, threads: int, max_wait_s: float, max_waiting: int) -> None:
        self._pool = ThreadPoolExecutor(threads, thread_name_prefix="route") if threads else None
        self._concurrency = max(1, threads)
        self._slots = asyncio.Semaphore(self._concurrency)
        self._max_wait_s, self._max_waiting = max_wait_s, max_waiting
        self._shed_after_s = 1.4 * _OVERLOAD_SHARE * max_wait_s
        self._in_flight, self._work = 0, 0.0
        self._slowness = 1.0  # a moving average of time over work, with the event loop's own
        self._overloaded_until = self._unyielded_s = 0.0

    async def run(
        self,
        request: Request,
        job: Callable[[], _Result],
        work: float = _WORK_PER_REQUEST,
        *,
        accepted: bool = False,
    ) -> _Result:
        """Raises `Overloaded` by the longest wait, unless the request was `accepted` before."""
        arrived = time.monotonic()
        if not (accepted or self._has_room(arrived)):
            raise Overloaded
        self._in_flight += 1
        self._work += work
        try:
            await self._take_slot(None if accepted else self._max_wait_s)
            try:
                now = time.monotonic()
                waited, is_shedding = now - arrived, now < self._overloaded_until
                if (
                    waited > (self._shed_after_s if is_shedding else self._max_wait_s)
                    and not accepted
                ):
                    raise Overloaded
                if is_gone(request):
                    raise ApiError(499, "client_gone", "The connection closed before its turn.")
                result = await self._execute(job)
                taken = time.monotonic() - now
                self._unyielded_s += taken
                self._slowness += _EWMA_WEIGHT * (taken / work - self._slowness)
                return result
            finally:
                self._slots.release()
        finally:
            self._in_flight -= 1
            self._work -= work

    def _has_room(self, now: float) -> bool:
        """A burst may queue for `max_wait_s`. After an overflow, a much shorter limit applies."""
        waiting = self._in_flight - self._concurrency
        if waiting < _MIN_CAPACITY:
            return True
        wait_s = self._work * self._slowness / self._concurrency
        limit_s = self._max_wait_s * (_OVERLOAD_SHARE if now < self._overloaded_until else 1)
        if wait_s < limit_s and waiting < self._max_waiting:
            return True
        self._overloaded_until = now + _COOLDOWN_S
        return False

    async def _take_slot(self, timeout_s: float | None) -> None:
        if self._pool is None:  # no timer could fire during a job, and each job is short
            await self._slots.acquire()
            return
        try:
            async with asyncio.timeout(timeout_s):
                await self._slots.acquire()
        except TimeoutError:
            raise Overloaded from None

    async def _execute(self, job: Callable[[], _Result]) -> _Result:
        if self._pool:
            return await asyncio.get_running_loop().run_in_executor(self._pool, job)
        if self._unyielded_s > _YIELD_AFTER_S:
            # Whoever has arrived meanwhile joins the queue, or is refused.
            self._unyielded_s = 0.0
            for _ in range(_YIELDS_WHEN_BUSY if self._in_flight > _MIN_CAPACITY else _YIELDS):
                await asyncio.sleep(0)
        return job()


class RequestQueues:
    def __init__(self, max_wait_s: float) -> None:
        self.small = RequestQueue(0, max_wait_s, 2000)
        self.medium = RequestQueue(2, max_wait_s, 1000)
        self.bulk = RequestQueue(1, _BULK_WAIT_FACTOR * max_wait_s, 256)

    async def run(
        self,
        request: Request,
        job: Callable[[], _Result],
        size: int,
        parsed: RouteRequest | None = None,
    ) -> _Result:
        """Queue the job for a body of this size. If it is `parsed`, its options count too."""
        work = _WORK_PER_REQUEST + _WORK_PER_BYTE * size
        work += _WORK_PER_ENCODED_BYTE * min(size, _MAX_ENCODED_BYTES)
        is_small = size <= _SMALL_BODY
        if parsed:
            work *= _EXPLAIN_FACTOR if parsed.explain else _SPLIT_FACTOR if parsed.split else 1
            is_long = len(parsed.messages or ()) > _MAX_SMALL_MESSAGES
            is_small = is_small and not (parsed.explain or parsed.split or is_long)
        queue = self.small if is_small else self.medium if size <= LARGE_BODY else self.bulk
        return await queue.run(request, job, work)
