"""Ours beside the rivals: the same requests, in turns, on the same core."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil
from sklearn.metrics import roc_auc_score

from benchmarks.cases import CASES, WORK, bundle_of, rows_of
from benchmarks.rivals.environments import environment

_RUNNER = Path(__file__).parent / "contestants" / "runner.py"
_TURN = 250  # requests
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS"), "1")
_WITH_TORCH = ("torch", "setfit[onnx]", "transformers<5", "model2vec[distill]")
RIVALS = {  # the module, its environment, and what that holds
    "semantic-router": ("by_semantic_router", "fastembed", ("semantic-router[fastembed]>=1.1,<2",)),
    "SetFit": ("by_setfit", "exports", _WITH_TORCH),
    "model2vec": ("by_model2vec", "exports", _WITH_TORCH),
}


@dataclass
class Contestant:
    process: subprocess.Popen
    start_s: float = 0.0

    def ask(self, texts: list[str]) -> list[tuple[str, float, float]]:
        print(json.dumps(texts), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    @property
    def megabytes(self) -> float:
        return psutil.Process(self.process.pid).memory_info().rss / 1e6


def on_one_core(core: int = 0) -> dict:
    """Options for `subprocess`."""
    chosen = {sorted(os.sched_getaffinity(0))[core]}
    return {"preexec_fn": lambda: os.sched_setaffinity(0, chosen), "env": os.environ | _ONE_THREAD}


@contextmanager
def started(module: str, folder: Path, python: Path | str = sys.executable) -> Iterator[Contestant]:
    """Its start lasts from the launch of Python to the first answer."""
    start, pipe = time.monotonic(), subprocess.PIPE
    command = [python, _RUNNER, module, folder]
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, **on_one_core()) as process:
        contestant = Contestant(process)
        contestant.ask(["are you there 你好"])
        contestant.start_s = time.monotonic() - start
        yield contestant


def prepared(rival: str, name: str, encoder: str, data: Path) -> tuple[str, Path, Path]:
    module, *needs = RIVALS[rival]
    python, folder = environment(*needs), WORK.resolve() / f"{module}-{name}"
    if not (folder / "ready").exists():
        folder.mkdir(exist_ok=True)
        if rival == "semantic-router":
            _save_for_fastembed(encoder, folder)
        rows = data / CASES[name].folder / CASES[name].source
        command = [python, _RUNNER, module, folder, encoder, rows]
        subprocess.run(command, check=True, cwd=folder)
        (folder / "ready").touch()
    return module, folder, python


def _save_for_fastembed(encoder: str, folder: Path) -> None:
    """The pretrained encoder in fp32, so that the run needs no model but our own two."""
    import torch
    import transformers

    network = transformers.AutoModel.from_pretrained(encoder, attn_implementation="eager").eval()
    transformers.AutoTokenizer.from_pretrained(encoder).save_pretrained(folder)
    (folder / "special_tokens_map.json").write_text("{}")
    network.config.save_pretrained(folder)
    names = ["input_ids", "attention_mask", "token_type_ids"]

    class States(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.network = network

        def forward(self, *given):
            return self.network(**dict(zip(names, given, strict=True)))[0]

    ones = torch.ones(2, 8, dtype=torch.long)
    torch.onnx.export(
        States().eval(),
        (ones * 9, ones.tril(6), ones * 0),
        folder / "model.onnx",
        input_names=names,
        dynamic_axes={name: {0: "texts", 1: "tokens"} for name in names},
        dynamo=False,
    )
    if not (other_name := folder / "model_optimized.onnx").exists():
        other_name.hardlink_to(folder / "model.onnx")


def contest(name: str, rivals: list[str], data: Path, scratch: Path) -> dict[str, float]:
    test = rows_of(data / CASES[name].folder / "test.jsonl")
    rows = list({row.text: row for row in test}.values())
    model = bundle_of(name)
    encoder = json.loads((model / "manifest.json").read_text())["encoder"]
    entries = {"ours": ("ours", model), "full": ("ours_full", model)}
    entries |= {rival: prepared(rival, name, encoder, data) for rival in rivals}
    figures = {}
    with ExitStack() as stack:
        field = {who: stack.enter_context(started(*entry)) for who, entry in entries.items()}
        answers = {who: [] for who in field}
        for start in range(0, len(rows), _TURN):
            for who, contestant in field.items():
                answers[who] += contestant.ask([row.text for row in rows[start : start + _TURN]])
        for who, contestant in field.items():
            own = _scored(answers[who], [row.agent for row in rows])
            own |= {"mb": contestant.megabytes, "start_s": contestant.start_s}
            figures |= {f"{who} {figure}": value for figure, value in own.items()}
    figures["times_faster"] = figures["semantic-router mean"] / figures["ours mean"]
    for figure in ("accuracy", "auroc"):
        if f"ours {figure}" in figures:
            figures[f"{figure}_lost"] = figures[f"full {figure}"] - figures[f"ours {figure}"]
    figures["disk_mb"] = sum(file.stat().st_size for file in model.iterdir()) / 1e6
    return figures


def _scored(answers: list[tuple[str, float, float]], labels: list[str]) -> dict[str, float]:
    agents, scores, times = map(np.array, zip(*answers, strict=True))
    inside = np.array(labels) != "out_of_scope"
    figures = {
        "mean": times.mean(),
        "median": np.median(times),
        "p99": np.quantile(times, 0.99),
        "accuracy": (agents == labels)[inside].mean(),
    }
    return figures | ({} if inside.all() else {"auroc": roc_auc_score(inside, scores)})
