"""The CPU time of a decision, with and without the fast path, and beside another checkout's.

The routers answer the same requests in turns, each in a process of its own.
"""

import argparse
import json
import subprocess
import sys
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np

from router_model import Router
from router_model.bundle.reader import read_bundle

_TURN = 100  # requests


def answer(model: str, mode: str) -> None:
    """Decide each line of texts, with whichever checkout is the working folder."""
    bundle = read_bundle(Path(model))
    if mode == "encoder":
        bundle = replace(bundle, model=replace(bundle.model, fast_path=None))
    router = Router(bundle)
    for line in sys.stdin:
        found = []
        for text in json.loads(line):
            start = time.process_time()
            first = router.route(text, explain=mode == "explain").candidates[0]
            found.append((first.agent, first.confidence, 1000 * (time.process_time() - start)))
        print(json.dumps(found), flush=True)


def main() -> None:
    from sklearn.metrics import roc_auc_score

    from benchmarks.cases import rows_of
    from benchmarks.targets import markdown

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--logs", type=Path, required=True, help="the requests, each sent once")
    parser.add_argument("--beside", nargs=2, type=Path, metavar=("CHECKOUT", "ITS_MODEL"))
    asked = parser.parse_args()
    rows, here = rows_of(asked.logs), Path.cwd()
    routers = {
        "default": (here, asked.model, "default"),
        "no fast path": (here, asked.model, "encoder"),
        "with `explain`": (here, asked.model, "explain"),
    }
    routers |= {"the other checkout": (*asked.beside, "default")} if asked.beside else {}
    answers: dict[str, list] = {name: [] for name in routers}
    with ExitStack() as stack:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        script = f"import runpy, sys; runpy.run_path({__file__!r})['answer'](*sys.argv[1:])"
        processes = [
            stack.enter_context(
                subprocess.Popen(
                    [sys.executable, "-c", script, model.resolve(), mode], cwd=folder, **pipes
                )
            )
            for folder, model, mode in routers.values()
        ]
        for start in range(0, len(rows), _TURN):
            texts = json.dumps([row.text for row in rows[start : start + _TURN]])
            for name, process in zip(routers, processes, strict=True):
                print(texts, file=process.stdin, flush=True)
                answers[name] += json.loads(process.stdout.readline())
    labels, figures = np.array([row.agent for row in rows]), {}
    inside = labels != "out_of_scope"
    for name, found in answers.items():
        agents, confidences, times = map(np.array, zip(*found, strict=True))
        figures[name] = {
            "mean": times.mean(),
            "median": np.median(times),
            "p99": np.quantile(times, 0.99),
            "accuracy": (agents == labels)[inside].mean(),
        } | ({} if inside.all() else {"auroc": roc_auc_score(inside, confidences)})
    fast, full = (np.array([one[1] for one in answers[name]]) for name in list(routers)[:2])
    if (by_words := fast != full).any():
        figures["default"]["gap"] = np.abs(fast - full)[by_words].mean()
    columns = {"mean": ("mean ms", ".2f"), "median": ("median", ".2f"), "p99": ("99th", ".1f")}
    columns |= {"accuracy": ("top-1", ".2%"), "auroc": ("AUROC", ".2%")}
    columns |= {"gap": ("fast path's confidence, mean gap to the encoder's", ".3f")}
    print(*markdown(figures, columns), sep="\n")


if __name__ == "__main__":
    main()
