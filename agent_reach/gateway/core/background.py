"""Background jobs on the event loop."""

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

    def stop(self) -> None:
        for task in self._running:
            task.cancel()
