"""Bounded request queues with load shedding. Each kind of work has its own, and its own thread."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from fastapi import Request

from router_model import RouteRequest
from router_model.schema.request import SHORT_WORK, model_work
from server_platform.connections import is_gone
from server_platform.errors import ApiError, Overloaded
from server_platform.limits import LARGE_BODY

_MIN_CAPACITY = 8  # one slow request says little about the next few
_COOLDOWN_S = 1.0
_OVERLOAD_SHARE = 0.25  # of the longest wait, since a queue that never drains only adds delay
_BULK_WAIT_FACTOR = 20  # times the other queues' longest wait
_EWMA_WEIGHT = 0.05

# Each queue learns how far the guesses of work are off.
_WORK_TO_PARSE, _WORK_PER_BYTE = 0.001, 2e-7  # so no body over 15 KB is short
_EXPLAIN_FACTOR = 5

_Result = TypeVar("_Result")


class RequestQueue:
    def __init__(self, max_wait_s: float, max_waiting: int) -> None:
        self._pool = ThreadPoolExecutor(1, thread_name_prefix="route")
        self._max_wait_s, self._max_waiting = max_wait_s, max_waiting
        self._shed_after_s = 1.4 * _OVERLOAD_SHARE * max_wait_s
        self._in_flight, self._work = 0, 0.0
        self._slowness = 1.0  # a moving average of time over work
        self._overloaded_until = 0.0

    async def run(
        self,
        request: Request,
        job: Callable[[], _Result],
        work: float = SHORT_WORK,
        *,
        accepted: bool = False,
    ) -> _Result:
        """Raises `Overloaded` by the longest wait, unless the request was `accepted` before."""
        arrived = time.monotonic()
        accepted = accepted or not self._in_flight  # it waits for no other request
        if not (accepted or self._has_room(arrived)):
            raise Overloaded

        def take_turn() -> _Result:
            now = time.monotonic()
            if not accepted and arrived + self._shed_after_s < now < self._overloaded_until:
                raise Overloaded
            if is_gone(request):
                raise ApiError(499, "client_gone", "The connection closed before its turn.")
            result = job()
            self._slowness += _EWMA_WEIGHT * ((time.monotonic() - now) / work - self._slowness)
            return result

        self._in_flight += 1
        self._work += work
        turn = self._pool.submit(take_turn)
        # Only a job that has not begun can be cancelled.
        timer = asyncio.get_running_loop().call_later(
            self._max_wait_s, lambda: accepted or turn.cancel()
        )
        try:
            return await asyncio.wrap_future(turn)
        except asyncio.CancelledError:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            raise Overloaded from None
        finally:
            timer.cancel()
            self._in_flight -= 1
            self._work -= work

    def _has_room(self, now: float) -> bool:
        """A burst may queue for `max_wait_s`. After an overflow, a much shorter limit applies."""
        waiting = self._in_flight - 1
        if waiting < _MIN_CAPACITY:
            return True
        wait_s = self._work * self._slowness
        limit_s = self._max_wait_s * (_OVERLOAD_SHARE if now < self._overloaded_until else 1)
        if wait_s < limit_s and waiting < self._max_waiting:
            return True
        self._overloaded_until = now + _COOLDOWN_S
        return False


class RequestQueues:
    def __init__(self, max_wait_s: float) -> None:
        self.short = RequestQueue(max_wait_s, 2000)
        self.medium = RequestQueue(max_wait_s, 1000)
        self.explained = RequestQueue(max_wait_s, 256)
        self.bulk = RequestQueue(_BULK_WAIT_FACTOR * max_wait_s, 256)

    async def run(
        self,
        request: Request,
        job: Callable[[], _Result],
        size: int,
        routed: RouteRequest | None = None,
    ) -> _Result:
        """Queue the job for a body of this size: deciding `routed`, or else only reading it."""
        work = _WORK_PER_BYTE * size + (model_work(routed) if routed else _WORK_TO_PARSE)
        if size > LARGE_BODY:
            return await self.bulk.run(request, job, work)
        if routed and routed.explain:
            return await self.explained.run(request, job, _EXPLAIN_FACTOR * work)
        queue = self.short if work <= SHORT_WORK else self.medium
        return await queue.run(request, job, work)
