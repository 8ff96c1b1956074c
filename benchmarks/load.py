"""A load generator that costs far less than the server that it measures."""

import asyncio
import json
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from urllib.parse import urlsplit


@dataclass
class Load:
    statuses: Counter = field(default_factory=Counter)  # 0 for a broken connection
    seconds: list[float] = field(default_factory=list)
    elapsed: float = 0.0

    @property
    def rate(self) -> float:
        return self.statuses[200] / self.elapsed

    @property
    def failed(self) -> int:
        return self.statuses.total() - self.statuses[200]


def post_until(
    done: Callable[[], bool],
    url: str,
    bodies: Iterator[object],
    connections: int = 8,
    on_answer: Callable[[object, bytes], None] = lambda body, answer: None,
) -> Load:
    load, address = Load(), urlsplit(url)
    head = f"POST {address.path} HTTP/1.1\r\nHost: {address.netloc}\r\nContent-Length: %d\r\n\r\n"

    async def keep_posting() -> None:
        reader, writer = await asyncio.open_connection(address.hostname, address.port)
        try:
            while not done() and (body := next(bodies, None)) is not None:
                data, start = json.dumps(body).encode(), time.perf_counter()
                writer.write((head % len(data)).encode() + data)
                headers = (await reader.readuntil(b"\r\n\r\n")).lower()
                length = int(headers.partition(b"content-length:")[2].split()[0])
                answer = await reader.readexactly(length)
                load.seconds.append(time.perf_counter() - start)
                load.statuses[status := int(headers.split()[1])] += 1
                if status == 200:
                    on_answer(body, answer)
        except (OSError, asyncio.IncompleteReadError):
            load.statuses[0] += 1
        finally:
            writer.close()

    async def all_at_once() -> None:
        await asyncio.gather(*(keep_posting() for _ in range(connections)))

    start = time.perf_counter()
    asyncio.run(all_at_once())
    load.elapsed = time.perf_counter() - start
    return load


def after(seconds: float) -> Callable[[], bool]:
    end = time.monotonic() + seconds
    return lambda: time.monotonic() > end
