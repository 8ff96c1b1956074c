"""Background jobs that repeat at an interval."""

import asyncio
import inspect
import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from server_platform.sqlite_file import StoreUnavailable

logger = logging.getLogger(__name__)


@contextmanager
def periodically(
    seconds: float, job: Callable[[], Any], *, final_run_s: float | None = None
) -> Iterator[None]:
    """Call `job` with this pause between calls, until the block ends. A failure does not end it.

    A coroutine function runs on the event loop, from now on. Any other runs in a thread of its
    own, after the first pause. With `final_run_s` that thread calls it once more at the end, and
    the block waits that long for it.
    """
    stopped = threading.Event()

    async def on_the_loop() -> None:
        while not stopped.is_set():
            with _logging_failures():
                await job()
            await asyncio.sleep(seconds)

    def in_a_thread() -> None:
        while not stopped.wait(seconds):
            with _logging_failures():
                job()
        if final_run_s:
            job()

    runner: asyncio.Task[None] | threading.Thread
    if inspect.iscoroutinefunction(job):
        runner = asyncio.create_task(on_the_loop())
    else:
        (runner := threading.Thread(target=in_a_thread, name=job.__qualname__, daemon=True)).start()
    try:
        yield
    finally:
        stopped.set()
        runner.cancel() if isinstance(runner, asyncio.Task) else runner.join(final_run_s)


@contextmanager
def _logging_failures() -> Iterator[None]:
    try:
        yield
    except StoreUnavailable:
        pass  # the store's writer logs each outage once
    except Exception:
        logger.exception("Background work failed")
