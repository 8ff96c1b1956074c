"""Work that takes minutes: routing a large file, and training."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from itertools import cycle, islice
from pathlib import Path

import psutil

from benchmarks.cases import bundle_of, rows_of
from benchmarks.service import COMMAND
from router_model.bundle.reader import read_bundle


def bulk(data: Path, scratch: Path) -> dict[str, float]:
    """Easy requests only, so that reading and writing weigh as much as they can."""
    model = bundle_of("clinc150")
    predict = read_bundle(model).model.predict
    rows = rows_of(data / "clinc150" / "test.jsonl")
    easy = (row for row in rows if predict(row.turns).basis == "student")
    lines = [json.dumps({"text": row.text}) + "\n" for row in easy]
    with ExitStack() as stack:
        jobs = {}
        for count in (100_000, 1_000_000):
            with (file := scratch / f"{count}.jsonl").open("w") as out:
                out.writelines(islice(cycle(lines), count))
            command = [*COMMAND, "route", model, "--input", file]
            jobs[count] = stack.enter_context(_Job(command, file.with_suffix(".out")))
        # A shared machine's speed drifts by a third within minutes. Turns in proportion to the
        # rows spread both jobs over the same minutes.
        while not all(job.done for job in jobs.values()):
            for count, job in jobs.items():
                job.run_for(count / 100_000)
    for count, job in jobs.items():
        with job.printed.open("rb") as printed:
            assert sum(1 for _ in printed) == count
    short, long = jobs.values()
    return {
        "rate": 1e6 / long.seconds,
        "times": long.seconds / short.seconds,
        "growth": long.most_bytes / short.most_bytes - 1,
    }


def training(data: Path, scratch: Path) -> dict[str, float]:
    """The whole command, with its report and its MLflow run."""
    logs = data / "massive_zh" / "train_2000.jsonl"
    command = [*COMMAND, "train", "--logs", logs, "--out", "model"]
    start = time.monotonic()
    subprocess.run(command, stdout=sys.stderr, cwd=scratch, check=True)
    return {"minutes": (time.monotonic() - start) / 60}


class _Job:
    """A command that runs only in its turns: its time, and the most memory that its family held."""

    def __init__(self, command: list, printed: Path) -> None:
        self.printed, self.seconds, self.most_bytes = printed, 0.0, 0
        with printed.open("wb") as out:
            self._process = psutil.Popen(command, stdout=out, process_group=0)
        self._signal(signal.SIGSTOP)

    def __enter__(self) -> "_Job":
        return self

    def __exit__(self, *_: object) -> None:
        self._signal(signal.SIGKILL)

    @property
    def done(self) -> bool:
        if code := self._process.poll():
            raise subprocess.CalledProcessError(code, self._process.args)
        return code == 0

    def run_for(self, seconds: float) -> None:
        start = time.monotonic()
        self._signal(signal.SIGCONT)
        while not self.done and time.monotonic() - start < seconds:
            with suppress(psutil.Error):
                family = [self._process, *self._process.children(recursive=True)]
                held = sum(member.memory_info().rss for member in family)
                self.most_bytes = max(self.most_bytes, held)
            time.sleep(0.25)
        self._signal(signal.SIGSTOP)
        self.seconds += time.monotonic() - start

    def _signal(self, number: int) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, number)
