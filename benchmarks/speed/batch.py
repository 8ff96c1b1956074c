"""Work that takes minutes: routing a large file, and training."""

import json
import subprocess
import sys
import time
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path

import psutil

from benchmarks.cases import bundle_of, rows_of
from benchmarks.service import COMMAND
from router_model.bundle import read_bundle


def bulk(data: Path, scratch: Path) -> dict[str, float]:
    """Easy requests only, so that reading and writing weigh as much as they can."""
    model = bundle_of("clinc150")
    is_easy = read_bundle(model).model.is_easy
    rows = rows_of(data / "clinc150" / "test.jsonl")
    lines = [json.dumps({"text": row.text}) + "\n" for row in rows if is_easy(row.text)]
    runs = []
    for count in (100_000, 1_000_000):
        with (file := scratch / "rows.jsonl").open("w") as out:
            out.writelines(islice(cycle(lines), count))
        runs.append(_watched([*COMMAND, "route", model, "--input", file], scratch))
        with (scratch / "printed").open("rb") as printed:
            assert sum(1 for _ in printed) == count
    (short_s, short_mb), (long_s, long_mb) = runs
    return {"rate": 1e6 / long_s, "times": long_s / short_s, "growth": long_mb / short_mb - 1}


def training(data: Path, scratch: Path) -> dict[str, float]:
    """The whole command, with its report and its MLflow run."""
    logs = data / "massive_zh" / "train_2000.jsonl"
    seconds, _ = _watched([*COMMAND, "train", "--logs", logs, "--out", "model"], scratch)
    return {"minutes": seconds / 60}


def _watched(command: list, folder: Path) -> tuple[float, float]:
    """Its time, and the most memory that it and its children held together."""
    start, most = time.monotonic(), 0
    with (folder / "printed").open("wb") as printed:
        process = psutil.Popen(command, stdout=printed, stderr=sys.stderr, cwd=folder)
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                most = max(most, sum(member.memory_info().rss for member in family))
            time.sleep(0.25)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return time.monotonic() - start, most / 1e6
