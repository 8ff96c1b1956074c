"""A stream of rows through every core of this machine, in order and in constant memory."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from functools import cache
from itertools import islice

from router_model import InputError, Router
from router_model.cores import usable_cores
from training.batch.job import BatchJob, chunks_of
from training.data.rows import Row

_OWN_CHUNKS = 4  # a short file is done before other processes could load the model
_AHEAD = 3  # chunks for each worker


def route_rows(job: BatchJob, rows: Iterator[Row], workers: int | None) -> Iterator[list[str]]:
    """A row that cannot be read raises `InputError`, after the decisions of all before it."""
    router, chunks = job.router(), chunks_of(rows)
    workers = workers or usable_cores()
    for chunk in islice(chunks, _OWN_CHUNKS if workers > 1 else None):
        yield job.lines(router, chunk)
    del router
    pending: deque[Future[list[str]]] = deque()
    # Processes start only once there is work for them.
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _follow_parent)
    try:
        try:
            for chunk in chunks:
                pending.append(pool.submit(_decide, job, chunk))
                if len(pending) > _AHEAD * workers:
                    yield pending.popleft().result()
        except InputError:
            yield from (future.result() for future in pending)
            raise
        yield from (future.result() for future in pending)
    finally:
        pool.shutdown(cancel_futures=True)


def _follow_parent() -> None:
    """Ctrl-C is the parent's to handle, and a killed parent must leave no worker behind."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def end_with_it() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=end_with_it, daemon=True).start()


@cache
def _router(job: BatchJob) -> Router:
    return job.router()


def _decide(job: BatchJob, rows: list[Row]) -> list[str]:
    return job.lines(_router(job), rows)
