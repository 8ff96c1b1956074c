"""`import` of a large log, and then the console's pages on that store."""

import json
import os
import random
import subprocess
import time
from pathlib import Path

import httpx
import psutil

from benchmarks.cases import rows_of
from benchmarks.unlabelled.case import described
from tests.support.processes import BIN, environment, service

_SMALL, _LARGE = 10_000, 100_000
_LABELLED_GROUPS = 60  # enough that the suggestions learn from as many labels as they ever do
_PAGES = {  # what the browser asks for when each opens
    "groups": ["progress", "index", "groups?limit=8"],
    "missing_agents": ["progress", "index", "groups?limit=8&agent=out_of_scope"],
    "review": ["progress", "index", "queue?limit=8"],
    "search": ["progress", "index", "search?query=account"],
    "more_like_these": ["similar?query=where is my parcel"],
    "labels": ["progress", "labels?query=my"],
    "traffic": ["traffic"],
}


def _imported(data: Path, scratch: Path, count: int) -> tuple[float, float]:
    """Return processor seconds and peak MB. Two random words make each text distinct."""
    texts, chance = (
        [row.text for row in rows_of(data / "clinc150" / "train.jsonl")],
        random.Random(0),
    )
    words = sorted({word for text in texts for word in text.split()})
    with (logs := scratch / f"{count}.jsonl").open("w") as file:
        for text in chance.choices(texts, k=count):
            print(json.dumps({"text": " ".join([text, *chance.choices(words, k=2)])}), file=file)
    command = [BIN / "reach-router", "import", described(), "--logs", logs]
    process = subprocess.Popen([*command, "--store", scratch / f"{count}.db"], env=environment())
    _, status, used = os.wait4(process.pid, 0)
    assert status == 0
    return used.ru_utime + used.ru_stime, used.ru_maxrss / 1024


def page_times(store: Path) -> dict[str, float]:
    """Return each page's seconds on the clock, and of the service's processor."""
    figures = {}
    with (
        service(described(), "--store", store) as started,
        httpx.Client(base_url=f"{started.url}/console/api", timeout=120) as client,
    ):
        for group in client.get(f"/groups?limit={_LABELLED_GROUPS}").json()["groups"]:
            ids = [member["decision_id"] for member in group["members"]]
            client.post("/label", json={"decision_ids": ids, "agent": group["proposal"]})
        process = psutil.Process(started.process.pid)
        for page, paths in _PAGES.items():
            start, used = time.monotonic(), sum(process.cpu_times()[:2])
            for path in ("overview", *paths):
                client.request("POST" if path == "index" else "GET", f"/{path}").raise_for_status()
            figures[f"{page}_s"] = time.monotonic() - start
            figures[f"{page}_cpu_s"] = sum(process.cpu_times()[:2]) - used
    return figures


def scale(data: Path, scratch: Path) -> dict[str, float]:
    (small_s, small_mb), (large_s, large_mb) = (
        _imported(data, scratch, n) for n in (_SMALL, _LARGE)
    )
    pages = page_times(scratch / f"{_LARGE}.db")
    return pages | {
        "import_s": large_s,
        "times": large_s / small_s,
        "mb": large_mb,
        "memory_growth": large_mb / small_mb - 1,
        "slowest_s": max(pages[f"{page}_s"] for page in _PAGES),
        "slowest_cpu_s": max(pages[f"{page}_cpu_s"] for page in _PAGES),
    }
