"""The service on one core, with the load on another."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import cycle, islice
from operator import sub
from pathlib import Path
from random import Random
from statistics import median, quantiles

import httpx
import psutil

from benchmarks.cases import WORK, bundle_of, rows_of
from benchmarks.load import after, post_at_rate, post_until
from benchmarks.speed.contest import on_one_core, started
from tests.support.processes import ROOT, free_port

# A checkout to compare with, which holds the clinc150 bundle that it trained, as `model`.
BEFORE = WORK / "before"


@contextmanager
def _served(model: Path, checkout: Path = ROOT) -> Iterator[subprocess.Popen]:
    port, start, cores = free_port(), time.monotonic(), os.sched_getaffinity(0)
    command = [sys.executable, "-m", "router_cli", "serve", model, "--port", str(port)]
    with (
        subprocess.Popen(command, cwd=checkout, stderr=subprocess.DEVNULL, **on_one_core()) as one,
        httpx.Client() as client,
    ):
        os.sched_setaffinity(0, {max(cores)})
        try:
            one.url = f"http://127.0.0.1:{port}/route"
            while one.poll() is None and not _answers(client, one.url):
                time.sleep(0.05)
            one.ready_s = time.monotonic() - start
            yield one
        finally:
            os.sched_setaffinity(0, cores)
            one.terminate()


def _answers(client: httpx.Client, url: str) -> bool:
    try:
        return client.post(url, json={"text": "are you there 你好"}).is_success
    except httpx.TransportError:
        return False


def _bodies(data: Path, name: str = "clinc150") -> list[dict]:
    bodies = [{"text": row.text} for row in rows_of(data / name / "test.jsonl")]
    Random(0).shuffle(bodies)
    return bodies


def _megabytes(process: subprocess.Popen) -> float:
    return psutil.Process(process.pid).memory_info().rss / 1e6


def requests(data: Path, scratch: Path) -> dict[str, float]:
    if not (BEFORE / "model").exists():
        raise SystemExit(f"{BEFORE} must hold an earlier checkout. See docs/benchmarks.md.")
    return compare(bundle_of("clinc150"), BEFORE, BEFORE / "model", _bodies(data))


def compare(model: Path, checkout: Path, its_model: Path, bodies: list[dict]) -> dict[str, float]:
    """On a busy machine, only the figures by CPU time hold."""
    with _served(model.resolve()) as now, _served(its_model.resolve(), checkout) as before:
        seconds = {now: 0.0, before: 0.0}
        cpu_at_start = [_cpu_seconds(server) for server in seconds]
        for start in range(0, len(bodies), 500):  # in turns, so that both meet the same machine
            for server in seconds:
                load = post_until(lambda: False, server.url, iter(bodies[start : start + 500]))
                assert not load.failed
                seconds[server] += load.elapsed
        cpu, earlier_cpu = map(sub, map(_cpu_seconds, seconds), cpu_at_start)
    rate, earlier = (len(bodies) / taken for taken in seconds.values())
    return {
        "rate": rate,
        "before": earlier,
        "times": rate / earlier,
        "cpu_ms": 1000 * cpu / len(bodies),
        "cpu_ms_before": 1000 * earlier_cpu / len(bodies),
        "times_by_cpu": earlier_cpu / cpu,
    }


def _cpu_seconds(process: subprocess.Popen) -> float:
    return sum(psutil.Process(process.pid).cpu_times()[:2])


def multilingual(data: Path, scratch: Path) -> dict[str, float]:
    model, bodies = bundle_of("massive_zh"), _bodies(data, "massive_zh")
    starts = []
    for _ in range(3):
        with started("ours", model) as router:
            starts.append(router.start_s)
    with _served(model) as server:
        post_until(lambda: False, server.url, iter(bodies))
        return {
            "disk_mb": sum(file.stat().st_size for file in model.iterdir()) / 1e6,
            "start_s": median(starts),
            "service_start_s": server.ready_s,
            "worker_mb": _megabytes(server),
        }


def overload(data: Path, scratch: Path) -> dict[str, float]:
    bodies = cycle(_bodies(data))
    with _served(bundle_of("clinc150")) as server, ThreadPoolExecutor() as pool:
        capacity = post_until(after(6), server.url, bodies).rate
        flood, memory = pool.submit(post_at_rate, 5 * capacity, 60, server.url, bodies), []
        while not flood.done():
            time.sleep(1)
            memory.append(_megabytes(server))
    load = flood.result()
    return {
        "capacity": capacity,
        "others": load.failed - load.statuses[503],
        "served": load.rate,
        "p99_ms": 1000 * quantiles(load.seconds, n=100)[-1],
        "growth": median(memory[-10:]) / median(memory[5:15]) - 1,
    }


def neighbours(data: Path, scratch: Path) -> dict[str, float]:
    """Small requests, while another client sends the largest bodies and batches allowed."""
    bodies = _bodies(data)
    paste = {"text": " ".join(body["text"] for body in islice(cycle(bodies), 180_000))}
    figures = {}
    with _served(bundle_of("clinc150")) as server, ThreadPoolExecutor() as pool:
        for name, path, large in (
            ("paste", "", paste),
            ("batch", "/batch", {"requests": bodies[:1000]}),
        ):
            end = after(6)
            beside = pool.submit(post_until, end, server.url + path, cycle([large]), 1)
            small = post_until(end, server.url, cycle(bodies), 1)
            assert small.failed == beside.result().failed == 0
            figures[f"{name}_p99_ms"] = 1000 * quantiles(small.seconds, n=100)[-1]
    return figures
