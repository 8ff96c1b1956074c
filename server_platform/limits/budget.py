"""An amount of memory that requests share."""

import asyncio

from server_platform.errors import Overloaded

_MAX_WAITING = 256  # each holds a socket's read buffer, which no budget counts


class Budget:
    def __init__(self, size: int) -> None:
        self._size, self._held, self._waiting = size, 0, 0
        self._released = asyncio.Event()

    def take(self, size: int) -> None:
        self._held += size

    def release(self, size: int) -> None:
        self._held -= size
        self._released.set()

    async def wait_for_room(self, need: int, timeout_s: float, *, own: int = 0) -> float:
        """Return what is left of the timeout, or raise `Overloaded`.

        A need above the whole budget is met once nothing is held but the caller's `own` share.
        """
        if self._held <= (most := max(own, self._size - need)):
            return timeout_s
        if self._waiting >= _MAX_WAITING:
            raise Overloaded
        clock = asyncio.get_running_loop().time
        deadline = clock() + timeout_s
        self._waiting += 1
        try:
            async with asyncio.timeout_at(deadline):
                while self._held > most:
                    self._released.clear()
                    await self._released.wait()
        except TimeoutError:
            raise Overloaded from None
        finally:
            self._waiting -= 1
        return deadline - clock()
