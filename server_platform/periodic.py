"""Background jobs that repeat at an interval."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

logger = logging.getLogger(__name__)


@contextmanager
def periodically(
    seconds: float, job: Callable[[], None], *, final_run_s: float | None = None
) -> Iterator[None]:
    """Call `job` in a thread of its own, with this pause between calls, until the block ends.

    With `final_run_s`, the job then runs once more, and the block waits that long for it.
    """
    stopped = threading.Event()

    def repeat() -> None:
        while not stopped.wait(seconds):
            try:
                job()
            except Exception:  # one failure must not end the job for good
                logger.exception("Background work failed")
        if final_run_s:
            job()

    thread = threading.Thread(target=repeat, name=job.__qualname__, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopped.set()
        thread.join(final_run_s)
