"""The delay of confident requests, while the language model's endpoint never answers."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import count, cycle
from pathlib import Path
from statistics import quantiles

from benchmarks.cases import rows_of
from benchmarks.load import post_at_rate
from benchmarks.takeover.rounds import model_of
from router_model import Router
from tests.support.llm import scripted_endpoint
from tests.support.processes import service

RATE, HARD_RATE = 20, 5  # a second
BLOCKS, BLOCK_S = 12, 4


def while_hanging(name: str, data: Path, scratch: Path) -> dict[str, float]:
    if not model_of(name).exists():
        raise SystemExit(f"Run `python -m benchmarks.takeover --only takeover_{name}` first.")
    return compare(model_of(name), [row.text for row in rows_of(data / name / "test.jsonl")])


def compare(model: Path, texts: list[str]) -> dict[str, float]:
    """The services take turns, so that all meet the same load on the machine."""
    router, release = Router.load(model), threading.Event()
    confident = [{"text": text} for text in texts if router.route(text).source == "model"]
    hard = ({"text": f"{text} {n}", "threshold": 1} for n, text in zip(count(), cycle(texts)))
    with ExitStack() as stack:
        endpoint = stack.enter_context(scripted_endpoint(lambda call: release.wait() and "none"))
        stack.callback(release.set)
        pool = stack.enter_context(ThreadPoolExecutor(1))
        llm = "--llm", endpoint.url, "--llm-model", "old"
        urls = [f"{stack.enter_context(service(model, *more)).url}/route" for more in ((), llm, ())]
        bodies, seconds = [cycle(confident) for _ in urls], [[] for _ in urls]
        for _ in range(BLOCKS):
            for url, own, taken in zip(urls, bodies, seconds, strict=True):
                beside = pool.submit(post_at_rate, HARD_RATE, BLOCK_S, url, hard)
                load = post_at_rate(RATE, BLOCK_S, url, own)
                taken += [*load.seconds, *[float(BLOCK_S)] * load.failed]
                beside.result()
    plain, hanging, second = (1000 * quantiles(taken, n=100)[98] for taken in seconds)
    return {"plain_ms": plain, "times": hanging / plain, "noise": second / plain}
