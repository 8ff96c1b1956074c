"""An archive of logs through a Ray cluster, with the decisions in the archive's order."""

import logging
import os
import pickle
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from router_model import InputError
from router_model.bundle.layout import CONTENTS, MANIFEST
from training.batch.job import BatchJob, chunks_of
from training.data.rows import Row

_CHUNKS_A_ROUND = 2000  # half a million rows: what this machine holds at a time
_CHUNKS_A_BLOCK = 4


class _RoutingActor:
    """The model travels through Ray, so no other machine needs this one's files."""

    def __init__(self, job: BatchJob, files: Any) -> None:
        import ray

        with tempfile.TemporaryDirectory() as folder:
            for name, data in ray.get(files).items():
                Path(folder, name).write_bytes(data)
            rules = job.rules and Path(folder, _rules_name(job.rules))
            self._router = replace(job, model=Path(folder), rules=rules).router()
            self._job = job

    def __call__(self, chunk: dict[str, Any]) -> dict[str, Any]:
        return {"lines": "\n".join(self._job.lines(self._router, pickle.loads(chunk["rows"])))}


def route_rows(job: BatchJob, rows: Iterator[Row], address: str) -> Iterator[list[str]]:
    """The files are read here, by the readers that every other command uses."""
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    import ray
    import ray.data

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
        context = ray.data.DataContext.get_current()
        context.execution_options.preserve_order = True
        context.enable_progress_bars = False
        logging.getLogger("ray.data").setLevel(logging.ERROR)
        files = ray.put({name: path.read_bytes() for name, path in paths.items() if path.exists()})
        cores = max(1, int(ray.cluster_resources().get("CPU", 1)))
        chunks = chunks_of(rows)
        while items := [{"rows": pickle.dumps(chunk)} for chunk in islice(chunks, _CHUNKS_A_ROUND)]:
            blocks = 1 + len(items) // _CHUNKS_A_BLOCK
            decisions = ray.data.from_items(items, override_num_blocks=blocks).map(
                _RoutingActor,
                fn_constructor_args=(job, files),
                compute=ray.data.ActorPoolStrategy(min_size=1, max_size=min(cores, blocks)),
                num_cpus=1,
            )
            yield from (chunk["lines"].split("\n") for chunk in decisions.iter_rows())
    finally:
        ray.shutdown()


def _rules_name(rules: Path) -> str:
    return f"given-rules{rules.suffix}"
