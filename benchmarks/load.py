"""A load generator that costs far less than the server that it measures."""

import asyncio
import json
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from urllib.parse import urlsplit

import uvloop


@dataclass
class Load:
    statuses: Counter = field(default_factory=Counter)  # 0 for a broken connection
    seconds: list[float] = field(default_factory=list)

    @property
    def failed(self) -> int:
        return self.statuses.total() - self.statuses[200]


def post_at_rate(rate: float, seconds: float, url: str, bodies: Iterator[object]) -> Load:
    """On a timetable, however the server is doing. Only answers of 200 are timed, from when due."""
    load, address = Load(), urlsplit(url)
    head = f"POST {address.path} HTTP/1.1\r\nHost: {address.netloc}\r\nContent-Length: %d\r\n\r\n"
    idle: list = []
    opening: set[asyncio.Task] = set()

    class Caller(asyncio.Protocol):
        due = None

        def connection_made(self, transport) -> None:
            self.transport = transport

        def post(self, due: float) -> None:
            data = json.dumps(next(bodies)).encode()
            self.due, self.received = due, b""
            self.transport.write((head % len(data)).encode() + data)

        def data_received(self, data: bytes) -> None:
            self.received += data
            headers, _, body = self.received.partition(b"\r\n\r\n")
            if body and len(body) == int(headers.partition(b"content-length:")[2].split()[0]):
                load.statuses[status := int(headers[9:12])] += 1
                if status == 200:
                    load.seconds.append(time.perf_counter() - self.due)
                self.due = None
                idle.append(self)

        def connection_lost(self, error) -> None:
            if self.due:
                load.statuses[0] += 1
            else:
                idle.remove(self)

    async def post_on_new_connection(due: float) -> None:
        loop = asyncio.get_running_loop()
        try:
            (await loop.create_connection(Caller, address.hostname, address.port))[1].post(due)
        except OSError:
            load.statuses[0] += 1

    async def keep_to_the_timetable() -> None:
        start, total = time.perf_counter(), round(rate * seconds)
        for number in range(total):
            due = start + number / rate
            if (early := due - time.perf_counter()) > 0 or number % 20 == 0:
                await asyncio.sleep(max(0.001, early) if early > 0 else 0)
            if idle:
                idle.pop(0).post(due)
            else:
                opening.add(task := asyncio.create_task(post_on_new_connection(due)))
                task.add_done_callback(opening.discard)
        deadline = time.monotonic() + 30
        while load.statuses.total() < total and time.monotonic() < deadline:
            await asyncio.sleep(0.01)
        load.statuses[0] += total - load.statuses.total()

    uvloop.run(keep_to_the_timetable())
    return load
