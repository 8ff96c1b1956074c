"""Measure the gateway. It uses the clinc150 bundle that `python -m benchmarks` has trained."""

import json
import subprocess
import sys
import threading
import time
from collections import Counter, defaultdict
from contextlib import contextmanager
from itertools import count, cycle, islice
from pathlib import Path
from statistics import median

import httpx
import psutil

from benchmarks.cases import bundle_of, rows_of
from benchmarks.load import after, post_until
from benchmarks.suite import run_suite
from tests.support.processes import free_port, service
from tests.support.reach import envelope, gateway

_REACH = "/v1/agent/reach"


@contextmanager
def _agent():
    port = free_port()
    with subprocess.Popen([sys.executable, "-m", "benchmarks.gateway.agent", str(port)]) as process:
        process.url = f"http://127.0.0.1:{port}"
        try:
            httpx.Client(transport=httpx.HTTPTransport(retries=8)).get(process.url)
            yield process
        finally:
            process.kill()


def _targeted():
    return (envelope(target_agent="a") for _ in count())


def speed(data: Path, scratch: Path) -> dict[str, float]:
    """Spans are stored, and sent to a stand-in for a collector."""
    with _agent() as agent:
        config = {"agents": {"a": {"endpoint": agent.url}}, "otlp_endpoint": agent.url}
        with gateway(scratch, config) as caller:
            url = caller.server.url + _REACH
            direct, through = (
                median(post_until(after(2), at, _targeted(), connections=1).seconds)
                for at in (f"{agent.url}/run", url)
            )
            load = post_until(after(15), url, _targeted(), connections=32)
            memory = psutil.Process(caller.server.process.pid).memory_info().rss / 2**20
    return {"rate": load.rate, "mb": memory, "added_ms": 1000 * (through - direct)}


def killed(data: Path, scratch: Path) -> dict[str, float]:
    texts = cycle(row.text for row in rows_of(data / "clinc150" / "test.jsonl"))
    with _agent() as first, _agent() as second, service(bundle_of("clinc150")) as router:
        pair = {"endpoints": [{"url": first.url}, {"url": second.url}]}
        config = {
            "router": router.url,
            "default_agent": "a",
            "agents": {"a": pair, "weather": pair},
        }
        with gateway(scratch, config) as caller:
            failed = {}
            for name, victim in (("instance", first), ("router", router.process)):
                threading.Timer(2, victim.kill).start()
                requests = (envelope(text) for text in texts)
                failed[name] = post_until(after(4), caller.server.url + _REACH, requests, 16).failed
    return failed


def canary(data: Path, scratch: Path) -> dict[str, float]:
    with _agent() as agent:
        versions = [
            {"url": f"{agent.url}/old", "weight": 95},
            {"url": f"{agent.url}/new", "weight": 5},
        ]
        agents = {
            "a": {"endpoints": versions},
            "hashed": {"endpoints": versions, "balance": "hash"},
        }
        with gateway(scratch, {"agents": agents}) as caller:
            seen, of_user = Counter(), defaultdict(set)

            def note(body: dict, answer: bytes) -> None:
                version = json.loads(answer)["output"]
                if context := body["task"]["context"]:
                    of_user[context["user_id"]].add(version)
                else:
                    seen[version] += 1

            users = (
                envelope(target_agent="hashed", context={"user_id": n % 1000}) for n in range(3000)
            )
            for requests in (islice(_targeted(), 10_000), users):
                post_until(lambda: False, caller.server.url + _REACH, requests, on_answer=note)
    moved = sum(len(versions) > 1 for versions in of_user.values())
    return {"off": abs(seen["/new"] / 10_000 - 0.05), "moved": moved}


def parts(data: Path, scratch: Path) -> dict[str, float]:
    with _agent() as agent, service(bundle_of("clinc150")) as router:
        agents = {
            name: {"endpoint": f"{agent.url}/slow"} for name in ("weather", "alarm", "tell_joke")
        }
        with gateway(scratch, {"router": router.url, "agents": agents}) as caller:
            start = time.perf_counter()
            answer = caller.reach(
                "will it rain today, then set an alarm for six and tell me a joke"
            )
            seconds = time.perf_counter() - start
    assert [part["status"] for part in answer.json()["output"]["parts"]] == ["succeeded"] * 3
    return {"seconds": seconds}


TARGETS = [
    ("speed", "rate", "requests a second, explicit target, tracing on", ">= 500"),
    ("speed", "mb", "memory, MB", "<= 250"),
    ("speed", "added_ms", "time added at light load, median ms", "<= 5.00"),
    ("killed", "instance", "failed requests, one of two instances killed", "<= 0"),
    ("killed", "router", "failed requests, the routing service killed", "<= 0"),
    ("canary", "off", "distance from 95/5 over 10,000 requests", "<= 1.00%"),
    ("canary", "moved", "of 1,000 hashed users, those who changed version", "<= 0"),
    ("parts", "seconds", "three parts of one second each, seconds", "<= 1.30"),
]

if __name__ == "__main__":
    run_suite(__doc__, {at.__name__: [at] for at in (speed, killed, canary, parts)}, TARGETS)
