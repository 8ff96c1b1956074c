"""The bounded queues in which requests wait, one for each size so that none holds up a smaller."""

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

_ALWAYS_ROOM = 8  # one slow request says little about the next few
_OVERLOAD_LASTS_S = 1.0
_OVERLOAD_SHARE = 0.25  # of the longest wait. A queue that never drains only adds delay.
_BULK_PATIENCE = 20  # times the others'
_NEWEST_WEIGHT = 0.05
_LONG_ENOUGH_TO_LEAVE_S = 0.025  # asking costs time, and no client gives up sooner
# The event loop accepts one connection a round, and those not yet accepted wait unseen.
_ROUNDS, _ROUNDS_WHEN_BUSY = 3, 8

_Result = TypeVar("_Result")


class Overloaded(ApiError):
    def __init__(self) -> None:
        super().__init__(503, "overloaded", "The router is busy. Try again.", {"Retry-After": "1"})


class Lane:
    """With no threads, the work runs on the event loop, since a thread would cost more than it."""

    def __init__(self, threads: int, max_wait_s: float, max_waiting: int) -> None:
        self._pool = ThreadPoolExecutor(threads, thread_name_prefix="route") if threads else None
        self._width = max(1, threads)
        self._turns = asyncio.Semaphore(self._width)
        self._max_wait_s, self._max_waiting = max_wait_s, max_waiting
        self._held = self._arriving = 0
        self._pace_s = 0.002  # how long a turn takes, with whatever the loop does meanwhile
        self._overloaded_until = 0.0

    def has_room(self) -> bool:
        """A burst may wait the longest wait. Once one has overflowed, far less is allowed."""
        waiting, now = self._held - self._width, time.monotonic()
        wait_s = waiting * self._pace_s / self._width
        is_soon = waiting < _ALWAYS_ROOM or wait_s < self._limit_s(now)
        if is_soon and waiting + self._arriving < self._max_waiting:
            return True
        self._overloaded_until = now + _OVERLOAD_LASTS_S
        return False

    @contextmanager
    def arriving(self) -> Iterator[None]:
        """While a body is read, which takes memory too. Raises `Overloaded` before any of it is."""
        if not self.has_room():
            raise Overloaded
        self._arriving += 1
        try:
            yield
        finally:
            self._arriving -= 1

    def _limit_s(self, now: float) -> float:
        return self._max_wait_s * (_OVERLOAD_SHARE if now < self._overloaded_until else 1)

    async def run(
        self, request: Request, work: Callable[[], _Result], *, accepted: bool = False
    ) -> _Result:
        """Raises `Overloaded`, unless this is more work for a request that was `accepted`."""
        if not (accepted or self.has_room()):
            raise Overloaded
        arrived = time.monotonic()
        self._held += 1
        try:
            async with self._turns:
                now = time.monotonic()
                waited = now - arrived
                if now < self._overloaded_until and not accepted and waited > self._too_late_s:
                    raise Overloaded
                may_have_left = accepted or waited > _LONG_ENOUGH_TO_LEAVE_S
                if may_have_left and await request.is_disconnected():
                    raise ApiError(499, "client_gone", "The connection closed before its turn.")
                result = await self._done(work)
                self._pace_s += _NEWEST_WEIGHT * (time.monotonic() - now - self._pace_s)
                return result
        finally:
            self._held -= 1

    @property
    def _too_late_s(self) -> float:
        return 1.4 * _OVERLOAD_SHARE * self._max_wait_s

    async def _done(self, work: Callable[[], _Result]) -> _Result:
        if self._pool:
            return await asyncio.get_running_loop().run_in_executor(self._pool, work)
        # Whoever has arrived meanwhile joins the queue, or is refused, before the loop is taken.
        for _ in range(_ROUNDS_WHEN_BUSY if self._held > _ALWAYS_ROOM else _ROUNDS):
            await asyncio.sleep(0)
        return work()


class Lanes:
    def __init__(self, max_wait_s: float) -> None:
        self.small = Lane(0, max_wait_s, 2000)
        self.medium = Lane(2, max_wait_s, 1000)
        self.bulk = Lane(1, _BULK_PATIENCE * max_wait_s, 64)

    def for_size(self, size: int) -> Lane:
        if size <= SMALL_BODY:
            return self.small
        return self.medium if size <= LARGE_BODY else self.bulk
