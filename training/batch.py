"""Routing whole files in order and in constant memory, on every core or on a Ray cluster."""

import logging
import multiprocessing
import os
import signal
import tempfile
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from router_model import Decision, InputError, Router, RouteRequest
from router_model.bundle.layout import CONTENTS, MANIFEST
from router_model.cores import usable_cores
from training.data.rows import Row

_CHUNK = 250  # rows
_CHUNK_CHARACTERS = 1 << 20
_OWN_CHUNKS = 4  # a short file is done before other processes could load the model
_AHEAD = 3  # chunks for each worker


@dataclass(frozen=True)
class RouteJob:
    """The options of `route`, which can be sent to another process."""

    model: Path
    rules: Path | None
    threshold: float | None
    top_k: int | None
    explain: bool
    split: bool
    current_agent: str | None  # for requests that name nobody

    def router(self) -> Router:
        return Router.load(self.model, rules=self.rules, threshold=self.threshold)

    def decide(self, router: Router, request: RouteRequest) -> Decision:
        return router.route(
            request,
            top_k=self.top_k,
            explain=self.explain or None,
            split=self.split or None,
            current_agent=None if request.current_agent else self.current_agent,
            reveal_examples=True,
        )

    def lines(self, router: Router, rows: list[Row]) -> list[str]:
        """Return each row's decision as JSON, after the row's `id` if it has one."""
        lines = []
        for row in rows:
            decision = self.decide(router, row.with_context(router.context_fields).request())
            named = {} if row.id is None else {"id": row.id}
            lines.append(to_json(named | vars(decision)).decode())
        return lines


def route_locally(job: RouteJob, rows: Iterator[Row], workers: int | None) -> Iterator[list[str]]:
    router, chunks = job.router(), _chunks_of(rows)
    workers = workers or usable_cores()
    for chunk in islice(chunks, _OWN_CHUNKS if workers > 1 else None):
        yield job.lines(router, chunk)
    del router
    # Processes start only once there is work for them.
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _follow_parent)
    try:
        yield from _in_order(lambda one: pool.submit(_route_chunk, job, None, one), chunks, workers)
    finally:
        pool.shutdown(cancel_futures=True)


def route_on_ray(job: RouteJob, rows: Iterator[Row], address: str) -> Iterator[list[str]]:
    """The rows and the model travel through Ray, so no other machine needs this one's files."""
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    import ray

    job.router()  # a damaged model is one message here, and not a failure on each worker
    paths = {name: job.model / name for name in (MANIFEST, *CONTENTS)}
    paths |= {_rules_name(job.rules): job.rules} if job.rules else {}
    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, ValueError, RuntimeError) as error:
        raise InputError(
            f'No Ray cluster answers at "{address}". Try "auto" or "local".'
        ) from error
    try:
        files = ray.put({name: path.read_bytes() for name, path in paths.items() if path.exists()})
        # Inside a tuple the reference stays one, so a worker fetches the files only once.
        task = partial(ray.remote(_route_chunk).remote, job, (files,))
        cores = max(1, int(ray.cluster_resources().get("CPU", 1)))
        yield from _in_order(lambda chunk: task(chunk).future(), _chunks_of(rows), cores)
    finally:
        ray.shutdown()


def _in_order(
    submit: Callable[[list[Row]], Future[list[str]]], chunks: Iterator[list[Row]], workers: int
) -> Iterator[list[str]]:
    """A row that cannot be read raises `InputError`, after the decisions of all before it."""
    pending: deque[Future[list[str]]] = deque()
    try:
        for chunk in chunks:
            pending.append(submit(chunk))
            if len(pending) > _AHEAD * workers:
                yield pending.popleft().result()
    except InputError:
        yield from (future.result() for future in pending)
        raise
    yield from (future.result() for future in pending)


def _chunks_of(rows: Iterator[Row]) -> Iterator[list[Row]]:
    chunk: list[Row] = []
    characters = 0
    try:
        for row in rows:
            chunk.append(row)
            characters += sum(len(turn.text) for turn in row.turns)
            if len(chunk) == _CHUNK or characters > _CHUNK_CHARACTERS:
                yield chunk
                chunk, characters = [], 0
    except InputError:
        yield chunk
        raise
    if chunk:
        yield chunk


def _follow_parent() -> None:
    """Ctrl-C is the parent's to handle, and a killed parent must leave no worker behind."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def end_with_it() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=end_with_it, daemon=True).start()


def _route_chunk(job: RouteJob, files_on_ray: tuple[Any] | None, rows: list[Row]) -> list[str]:
    return job.lines(_router(job, files_on_ray), rows)


@cache
def _router(job: RouteJob, files_on_ray: tuple[Any] | None) -> Router:
    if files_on_ray is None:
        return job.router()
    import ray

    with tempfile.TemporaryDirectory() as folder:
        for name, data in ray.get(files_on_ray[0]).items():
            Path(folder, name).write_bytes(data)
        rules = job.rules and Path(folder, _rules_name(job.rules))
        return replace(job, model=Path(folder), rules=rules).router()


def _rules_name(rules: Path) -> str:
    return f"given-rules{rules.suffix}"
