"""Background jobs on the event loop."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any

from server_platform.sqlite_file import StoreUnavailable

logger = logging.getLogger(__name__)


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

    def repeat(self, seconds: float, work: Callable[[], Awaitable[None]]) -> None:
        async def loop() -> None:
            while True:
                try:
                    await work()
                except StoreUnavailable:
                    pass  # the store logs each outage once
                except Exception:  # one failure must not end the work for good
                    logger.exception("Background work failed")
                await asyncio.sleep(seconds)

        self.start(loop())

    def stop(self) -> None:
        for task in self._running:
            task.cancel()
