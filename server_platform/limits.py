"""Reading a body within the limit on its size, and within the memory that all bodies share.

A body first counts against a budget for uploads, by the bytes that have come, so one that stalls
takes no room. Once whole, it counts against a budget for work until its request ends.
"""

import asyncio
from contextlib import suppress

from fastapi import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from server_platform.connections import MAX_DRAINED
from server_platform.errors import ApiError, Overloaded

MAX_BUFFERED_BYTES = 64 << 20  # the default size of each budget
LARGE_BODY = 1 << 18
MAX_WAIT_S = 10.0

_MAX_WAITING = 256  # each holds a socket's read buffer, which no budget counts
_UNCOUNTED_BODY = 1 << 14  # it takes about as much memory as its connection
_BYTES_PER_VALUE = 64  # what a JSON value takes once it is decoded
_NOT_SEPARATORS = bytes(set(range(256)) - set(b",[{"))


class _Budget:
    """An amount of memory that requests share."""

    def __init__(self, size: int) -> None:
        self._size, self._used, self._waiting = size, 0, 0
        self._released = asyncio.Event()

    def take(self, size: int) -> None:
        self._used += size

    def release(self, size: int) -> None:
        self._used -= size
        self._released.set()

    async def wait_for_room(self, need: int, timeout_s: float, *, own: int = 0) -> float:
        """Return what is left of the timeout, or raise `Overloaded`.

        A need above the whole budget is met once nothing is in use but the caller's `own` share.
        """
        if self._used <= (most := max(own, self._size - need)):
            return timeout_s
        if self._waiting >= _MAX_WAITING:
            raise Overloaded
        clock = asyncio.get_running_loop().time
        deadline = clock() + timeout_s
        self._waiting += 1
        try:
            async with asyncio.timeout_at(deadline):
                while self._used > most:
                    self._released.clear()
                    await self._released.wait()
        except TimeoutError:
            raise Overloaded from None
        finally:
            self._waiting -= 1
        return deadline - clock()


class BodyBudgetMiddleware:
    """`read_body` needs it."""

    def __init__(self, app: ASGIApp, max_bytes: int) -> None:
        self._app = app
        # Keyed by whether a body is large, so that large ones cannot shut ordinary ones out.
        self._uploads = {False: _Budget(max_bytes), True: _Budget(max_bytes)}
        self._work = {False: _Budget(max_bytes), True: _Budget(max_bytes)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        scope["budgets"] = self._uploads, self._work
        try:
            await self._app(scope, receive, send)
        finally:
            if "reserved" in scope:
                budget, weight = scope.pop("reserved")
                budget.release(weight)


async def read_body(request: Request, max_bytes: int, *, drain: bool = False) -> bytearray:
    """Raises `ApiError` as soon as the body is known to be too large, or if no room comes free.

    With `drain`, it first reads and drops the rest, for a peer that takes an early answer badly.
    """
    upload = _Upload(request, max_bytes)
    try:
        return await upload.read()
    except ApiError:
        upload.body.clear()
        with suppress(ApiError):
            while drain and upload.has_more and upload.size <= max_bytes + MAX_DRAINED:
                await upload.next_chunk()
        raise


def weight_of(data: bytes | bytearray) -> int:
    """Return the most memory that this JSON needs once it is decoded, in bytes."""
    return len(data) + _BYTES_PER_VALUE * len(data.translate(None, _NOT_SEPARATORS))


class _Upload:
    def __init__(self, request: Request, max_bytes: int) -> None:
        self._scope, self._receive, self._max_bytes = request.scope, request.receive, max_bytes
        self.body, self.size, self.has_more = bytearray(), 0, True
        self._declared = int(request.headers.get("content-length", 0))

    async def read(self) -> bytearray:
        self._check_size()
        chunk = await self.next_chunk()
        if not self.has_more and self.size <= min(_UNCOUNTED_BODY, self._max_bytes):
            return bytearray(chunk)
        uploads, work = self._scope["budgets"]
        budget, taken, weight, wait_s = uploads[False], 0, 0, MAX_WAIT_S
        try:
            while True:
                self._check_size()
                whole = self._expected_size()
                if (wanted := uploads[whole > LARGE_BODY]) is not budget:
                    budget.release(taken)
                    budget, taken = wanted, 0
                # An upload goes on only if all the rest of it would fit. So the one that went on
                # last can always finish, and uploads never wait for each other in a circle.
                wait_s = await budget.wait_for_room(whole - taken, wait_s, own=taken)
                budget.take(self.size - taken)
                taken = self.size
                self.body += chunk
                weight += weight_of(chunk)
                if not self.has_more:
                    break
                chunk = await self.next_chunk()
            working = work[self.size > LARGE_BODY]
            await working.wait_for_room(weight, wait_s)
        finally:
            budget.release(taken)
        working.take(weight)
        self._scope["reserved"] = working, weight
        return self.body

    async def next_chunk(self) -> bytes:
        message = await self._receive()
        if message["type"] != "http.request":
            self.has_more = False
            closed = ApiError(400, "incomplete_body", "The connection closed early.")
            raise self._scope.get("refusal", closed)
        chunk: bytes = message.get("body", b"")
        self.size, self.has_more = self.size + len(chunk), message.get("more_body", False)
        return chunk

    def _expected_size(self) -> int:
        """A chunked body is taken for ordinary until it proves large."""
        if not self.has_more:
            return self.size
        return self._declared or (self._max_bytes if self.size > LARGE_BODY else LARGE_BODY)

    def _check_size(self) -> None:
        if max(self._declared, self.size) > self._max_bytes:
            message = f"The limit on a body is {self._max_bytes:,} bytes."
            raise ApiError(413, "body_too_large", message)
