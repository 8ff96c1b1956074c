"""Measure what large and stalled bodies cost both servers. It needs Linux."""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import quantiles
from uuid import uuid4

import psutil

from benchmarks.bodies import kinds
from benchmarks.targets import table
from tests.support.processes import ROOT, Service, eventually, free_port, server
from tests.support.reach import write_config
from tests.support.servers import listens
from tests.support.uploads import added_megabytes, answer_of, connect, head, upload

CLIENTS, FLOOD_BYTES, COSTLY_BYTES = 250, 7_000_000, 8_000_000
MEMORY_CAP = 1 << 30  # above what a server holds at its start. Past it, an allocation fails.
REACH = "/v1/agent/reach"

_SMALL = {"messages": [{"role": "user", "content": "will it rain today"}]}
# The rule is pinned, so it reads the whole text of every request.
_RULES = """\
default_agent: general
rules: [{name: codes, agent: general, pinned: true, match: [{field: text, regex: 'zz-[0-9]+'}]}]
"""


@dataclass(frozen=True)
class Case:
    path: str
    chunked: bool = False

    def body(self, request: dict) -> bytes:
        return kinds.as_task(request) if self.path == REACH else kinds.as_route(request)

    def post(self, started: Service, body: bytes) -> int:
        """Return the status, with 503 for an answer that a proxy got from the rules for load."""
        start, rest = body[:100].replace(b"0" * 32, uuid4().hex.encode()), memoryview(body)[100:]
        answer = upload(started.url, self.path, *filter(len, (start, rest)), chunked=self.chunked)
        return 503 if answer.getheader("x-agent-degraded") == "overloaded" else answer.status


@contextmanager
def _started(case: Case, model: Path, checkout: Path) -> Iterator[Service]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (rules := folder / "rules.yaml").write_text(_RULES)
        arguments = ["serve", model, "--rules", rules, "--store", folder / "store.db"]
        if case.path == REACH:
            agent = [sys.executable, "-m", "benchmarks.gateway.agent", str(port := free_port())]
            stack.callback(stack.enter_context(subprocess.Popen(agent)).kill)
            eventually(lambda: listens(port))
            agents = {"general": {"endpoint": f"http://127.0.0.1:{port}"}}
            config = {"rules": "rules.yaml", "agents": agents}
            arguments = ["gateway", "--config", write_config(folder, config)]
        program = (sys.executable, "-P", "-m", "router_cli")
        started = stack.enter_context(server(*arguments, program=program, PYTHONPATH=str(checkout)))
        stack.callback(started.process.kill)
        assert case.post(started, case.body(_SMALL)) == 200
        process = psutil.Process(started.process.pid)
        process.rlimit(resource.RLIMIT_DATA, (process.memory_info().data + MEMORY_CAP,) * 2)
        yield started


def _cpu_seconds(started: Service) -> float:
    return sum(psutil.Process(started.process.pid).cpu_times()[:2])


def flood(case: Case, started: Service) -> dict[str, float]:
    """All clients post at once, and another sends small requests until they have their answers."""
    _, english = next(kinds.inputs(FLOOD_BYTES))
    large, small, added = case.body(english), case.body(_SMALL), added_megabytes(started.process)
    seconds, cpu_seconds, small_statuses = [], [], Counter()
    with ThreadPoolExecutor(CLIENTS) as pool:
        posts = [pool.submit(case.post, started, large) for _ in range(CLIENTS)]
        while not all(post.done() for post in posts):
            start, cpu_at_start = time.perf_counter(), _cpu_seconds(started)
            small_statuses[Case(case.path).post(started, small)] += 1
            seconds.append(time.perf_counter() - start)
            cpu_seconds.append(_cpu_seconds(started) - cpu_at_start)
            time.sleep(0.02)
    statuses = Counter(0 if post.exception() else post.result() for post in posts)
    print(f"{case}: large {dict(statuses)}, small {dict(small_statuses)}")
    return {
        "mb": added(),
        "p99_ms": 1000 * quantiles(seconds, n=100, method="inclusive")[-1],
        "p99_cpu_ms": 1000 * quantiles(cpu_seconds, n=100, method="inclusive")[-1],
        "small": len(seconds),
        "served": statuses[200],
        "failed": len(seconds) - small_statuses[200] + CLIENTS - statuses[200] - statuses[503],
    }


def stalled(case: Case, started: Service) -> dict[str, float]:
    """Uploads stop after their headers, and a large body is posted beside them."""
    _, english = next(kinds.inputs(FLOOD_BYTES))
    with ExitStack() as stack:
        connections = [stack.enter_context(connect(started.url)) for _ in range(CLIENTS)]
        start = time.monotonic()
        for connection in connections:
            connection.sendall(head(case.path, FLOOD_BYTES))
        failed = case.post(started, case.body(english)) != 200
        failed += sum(answer_of(connection).status != 408 for connection in connections)
        return {"failed": failed, "closed_s": time.monotonic() - start}


def costly(case: Case, started: Service) -> dict[str, float]:
    """The server's CPU time for each kind of body, the less of two tries."""
    costs = {}
    print(f"| body to {case.path} | status | CPU, ms | times English |\n|---|---|---|---|")
    for name, request in kinds.inputs(COSTLY_BYTES):
        body, tries = case.body(request), []
        for _ in range(2):
            before = _cpu_seconds(started)
            status = case.post(started, body)
            time.sleep(0.3)  # the store is written in the background
            tries.append(_cpu_seconds(started) - before)
        costs[name] = cost = min(tries)
        print(f"| {name} | {status} | {1000 * cost:.0f} | {cost / costs['English']:.1f} |")
    return {"times": max(costs.values()) / costs["English"]}


MEASURES = {
    "flood": (flood, Case("/route")),
    "flood_chunked": (flood, Case("/route", chunked=True)),
    "flood_proxy": (flood, Case("/gateway")),
    "flood_tasks": (flood, Case(REACH)),
    "stalled": (stalled, Case("/route")),
    "stalled_tasks": (stalled, Case(REACH)),
    "costly": (costly, Case("/route")),
    "costly_tasks": (costly, Case(REACH)),
}
_FIGURES = [
    ("mb", f"memory added by {CLIENTS} clients with 7 MB each, MB", "<= 400"),
    ("p99_ms", "small requests beside them: 99th percentile, ms", "<= 500"),
    ("p99_cpu_ms", "the same in the server's CPU time, for a busy machine", "<= 500"),
    ("small", "small requests sent", "   0"),
    ("served", "large requests served, and not told to try again", "   0"),
    ("failed", "unexpected answers", "<= 0"),
    ("closed_s", f"until {CLIENTS} stalled uploads are closed, seconds", "<= 15"),
    ("times", "CPU of the costliest 8 MB body, against English text", "<= 5.0"),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=lambda path: Path(path).resolve(), help="any bundle")
    parser.add_argument("--only", nargs="+", choices=MEASURES, default=list(MEASURES))
    parser.add_argument("--checkout", type=Path, default=ROOT, help="run another release's servers")
    asked, runs = parser.parse_args(), {}
    for name in asked.only:
        measure, case = MEASURES[name]
        with _started(case, asked.model, asked.checkout.resolve()) as started:
            runs[name] = [measure(case, started)]
    targets = [(name, *figure) for name in runs for figure in _FIGURES]
    print("", *table(runs, {}, targets), sep="\n")


if __name__ == "__main__":
    main()
