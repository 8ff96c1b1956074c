"""Work that a worker does on the side."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

logger = logging.getLogger(__name__)


@contextmanager
def every(
    seconds: float, work: Callable[[], None], *, last_call_s: float | None = None
) -> Iterator[None]:
    """Call `work` in a thread of its own, with this pause between calls, until the block ends.

    With `last_call_s`, it is then called once more, and given so long.
    """
    stopped = threading.Event()

    def repeat() -> None:
        while not stopped.wait(seconds):
            try:
                work()
            except Exception:  # one failure must not end the work for good
                logger.exception("Background work failed")
        if last_call_s:
            work()

    thread = threading.Thread(target=repeat, name=work.__qualname__, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopped.set()
        thread.join(last_call_s)
