"""Figures of a running service. Each function takes the data's folder and a scratch folder."""

import json
import random
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from itertools import count, cycle
from pathlib import Path
from statistics import median

import httpx
import psutil

from benchmarks.cases import bundle_of, rows_of
from benchmarks.load import after, post_until
from router_model import Router, RouteRequest
from router_model.agents.labels import Labels
from serving.store.database import open_store
from serving.store.decisions import decision_row, insert
from serving.store.export import labelled_rows
from serving.store.stored_request import to_stored
from tests.support.failures import full, locked
from tests.support.processes import eventually, service

_MILLION = 1_000_000


def _texts(data: Path) -> list[str]:
    return [row.text for row in rows_of(data / "clinc150" / "test.jsonl")]


def _requests(data: Path):
    return (
        {"text": text, "session_id": f"s{n // 4}"} for n, text in enumerate(cycle(_texts(data)))
    )


def _family(started) -> list[psutil.Process]:
    parent = psutil.Process(started.process.pid)
    return [parent, *parent.children()]


def reloads(data: Path, scratch: Path) -> dict[str, float]:
    models = [bundle_of(name) for name in ("clinc150", "clinc150_10shot")]
    versions = [Router.load(model).manifest.model_version for model in models]
    folder, stop = shutil.copytree(models[0], scratch / "model"), threading.Event()
    waits, memory = [], []
    with service(folder, "--workers", "2") as started, ThreadPoolExecutor() as pool:
        load = pool.submit(post_until, stop.is_set, f"{started.url}/route", _requests(data))
        for turn in range(1, 21):
            start, loaded = time.monotonic(), f"Loaded model {versions[turn % 2]}".encode()
            before = started.log.read_bytes().count(loaded)
            shutil.copytree(models[turn % 2], folder, dirs_exist_ok=True)
            eventually(lambda: started.log.read_bytes().count(loaded) >= before + 2)  # noqa: B023
            waits.append(time.monotonic() - start)
            time.sleep(0.5)
            memory.append(sum(at.memory_info().rss for at in _family(started)))
        stop.set()
        failed = load.result().failed
    growth = median(memory[-6:]) / median(memory[2:8]) - 1
    return {"failed": failed, "slowest_s": max(waits), "memory_growth": growth}


def kills(data: Path, scratch: Path) -> dict[str, float]:
    store, numbers, chance = scratch / "store.db", count(), random.Random(0)
    acknowledged = set()

    def label_until_killed(url: str) -> None:
        with closing(httpx.Client(base_url=url, headers={"Connection": "close"})) as client:
            for number in numbers:
                named = {"text": f"request {number}"}
                try:
                    if number % 2:
                        named = {
                            "decision_id": client.post("/route", json=named).json()["decision_id"]
                        }
                    client.post("/feedback", json=named | {"agent": "a"}).raise_for_status()
                except httpx.HTTPError:
                    return
                acknowledged.add(f"request {number}")

    for _ in range(10):
        with (
            service(bundle_of("clinc150"), "--store", store, "--workers", "2") as started,
            ThreadPoolExecutor(8) as pool,
        ):
            for _ in range(8):
                pool.submit(label_until_killed, started.url)
            time.sleep(chance.uniform(1, 2.5))
            for process in _family(started):
                process.kill()
    kept = {row["text"] for row in labelled_rows(open_store(store), Labels())}
    return {"acknowledged": len(acknowledged), "lost": len(acknowledged - kept)}


def throughput(data: Path, scratch: Path) -> dict[str, float]:
    model, requests = bundle_of("clinc150"), _requests(data)
    with (
        service(model) as plain,
        service(model, "--store", scratch / "store.db", "--mask") as storing,
    ):
        # In turns, so that both meet the same machine.
        rounds = [
            [post_until(after(3), f"{at.url}/route", requests).rate for at in (plain, storing)]
            for _ in range(5)
        ]
    without, with_store = map(median, zip(*rounds, strict=True))
    return {"rate": without, "share": with_store / without}


def failures(data: Path, scratch: Path) -> dict[str, float]:
    store, failed, refused = scratch / "store.db", 0, []
    with service(bundle_of("clinc150"), "--store", store) as started:
        for failing in (locked, full):
            with failing(store, _family(started)[0]):
                failed += post_until(after(3), f"{started.url}/route", _requests(data)).failed
                feedback = {"text": "a request", "agent": "a"}
                refused.append(
                    httpx.post(f"{started.url}/feedback", json=feedback).status_code == 503
                )
    return {"failed": failed, "refused": sum(refused) / len(refused)}


def million(data: Path, scratch: Path) -> dict[str, float]:
    """Real decisions on 5,500 texts, each made distinct by two more words, over 29 days."""
    router, texts = Router.load(bundle_of("clinc150")), _texts(data)
    decisions = [router.route(text) for text in texts]
    words = sorted({word for text in texts for word in text.split() if word.isalpha()})
    store, chance, now = (
        open_store(scratch / "store.db", create=True),
        random.Random(0),
        time.time(),
    )

    def row(number: int) -> tuple:
        at = chance.randrange(len(texts))
        request = RouteRequest(text=" ".join([texts[at], *chance.choices(words, k=2)]))
        decision = replace(decisions[at], decision_id=f"d-{chance.getrandbits(64):016x}")
        return decision_row(
            to_stored(request, masked=False), decision, now - 29 * 86_400 * (1 - number / _MILLION)
        )

    for start in range(0, _MILLION, 100_000):
        with store.writing(synced=False) as connection:
            connection.execute("PRAGMA cache_size = -500000")
            insert(connection, [row(number) for number in range(start, start + 100_000)])
    with service(bundle_of("clinc150"), "--store", store.path) as started:
        queue, traffic = (
            httpx.get(f"{started.url}/console/api/{page}", timeout=60).raise_for_status()
            for page in ("queue", "traffic?hours=720")
        )
    assert json.loads(traffic.content)["decisions"] == _MILLION
    return {
        "queue_s": queue.elapsed.total_seconds(),
        "traffic_s": traffic.elapsed.total_seconds(),
        "store_mb": store.path.stat().st_size / 2**20,
    }
