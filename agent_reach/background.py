"""Background work on the event loop, in the gateway and the SDK."""

import asyncio
from collections.abc import Coroutine
from typing import Any


class BackgroundJobs:
    """This class holds references to its tasks, since the event loop keeps only weak ones."""

    def __init__(self) -> None:
        self._running: set[asyncio.Task[Any]] = set()

    def __len__(self) -> int:
        return len(self._running)

    def start(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        self._running.add(task := asyncio.create_task(work))
        task.add_done_callback(self._running.discard)
        return task

    def stop(self) -> asyncio.Future[Any]:
        """Returns a future that is done when all have ended."""
        for task in self._running:
            task.cancel()
        return asyncio.gather(*self._running, return_exceptions=True)


def settle(future: asyncio.Future[Any], result: Any) -> None:
    """Of several ends, such as an answer and a timeout, the first one counts."""
    if not future.done():
        future.set_result(result)
