"""Measure speed. It uses the clinc150 and MASSIVE bundles of `python -m benchmarks`."""

from functools import partial

import torch

from benchmarks.speed import batch, serving
from benchmarks.speed.contest import RIVALS, contest
from benchmarks.suite import run_suite

_CPU = torch.cpu.get_capabilities()
_VNNI = any(_CPU.get(name) for name in ("avx512_vnni", "avx_vnni", "amx_int8"))
_BF16 = any(_CPU.get(name) for name in ("avx512_bf16", "amx_bf16"))
_CHINESE = ("massive_zh", "massive_zh_2000")
_FASTER = "times_faster", "times as fast as semantic-router"

MEASURES = {
    "clinc150": [partial(contest, "clinc150", list(RIVALS))],
    **{name: [partial(contest, name, ["semantic-router"])] for name in _CHINESE},
    "requests": [serving.requests],
    "multilingual": [serving.multilingual],
    "overload": [serving.overload],
    "neighbours": [serving.neighbours],
    "bulk": [batch.bulk],
    "training": [batch.training],
}
TARGETS = [
    ("clinc150", *_FASTER, f">= {30 if _VNNI else 18}.0"),
    ("clinc150", "accuracy_lost", "top-1 lost to the fast path", "<= 0.15%"),
    ("clinc150", "auroc_lost", "AUROC lost to it", "<= 0.15%"),
    *((name, *_FASTER, f">= {20 if _VNNI else 12}.0") for name in _CHINESE),
    *((name, "accuracy_lost", "top-1 lost to the fast path", "<= 0.15%") for name in _CHINESE),
    ("requests", "rate", "`POST /route` on one core, a second", "   0"),
    ("requests", "times", "against release 32cc604", ">= 1.5"),
    ("multilingual", "disk_mb", "on disk, MB", "<= 60"),
    ("multilingual", "worker_mb", "a worker's memory, MB", "<= 300"),
    ("multilingual", "start_s", "from launching Python to a decision, seconds", "<= 2.0"),
    ("multilingual", "service_start_s", "from launching `serve` to a decision, seconds", "<= 2.0"),
    ("overload", "others", "five times capacity: answers other than 200 and 503", "<= 0"),
    ("overload", "p99_ms", "99th percentile of the accepted, ms", "<= 250"),
    ("overload", "served", "accepted a second", "   0"),
    ("overload", "growth", "growth of memory over the minute", "<= 5.0%"),
    ("neighbours", "paste_p99_ms", "small requests beside 7 MB texts: 99th percentile, ms", "   0"),
    ("neighbours", "batch_p99_ms", "the same beside batches of 1,000", "   0"),
    ("bulk", "times", "time of a million rows against 100,000", "<= 10.0"),
    ("bulk", "growth", "growth of memory", "<= 5.0%"),
    ("bulk", "rate", "easy rows a second", "   0"),
    ("training", "minutes", "2,000 Chinese rows, all steps, minutes", f"<= {5 if _BF16 else 10}.0"),
]
_COLUMNS = {
    "mean": ("mean ms", ".2f"),
    "median": ("median", ".2f"),
    "p99": ("99th", ".1f"),
    "mb": ("MB", ".0f"),
    "start_s": ("start, s", ".1f"),
    "accuracy": ("top-1", ".1%"),
    "auroc": ("AUROC", ".1%"),
}
_FIELD = {"ours": "ours", "full": "ours, no fast path"} | {rival: rival for rival in RIVALS}


def main() -> None:
    figures = run_suite(__doc__, MEASURES, TARGETS)
    rows = []
    for name, (run,) in figures.items():
        for who, title in _FIELD.items():
            cells = [
                format(run[key], form) if (key := f"{who} {figure}") in run else ""
                for figure, (_, form) in _COLUMNS.items()
            ]
            if any(cells):
                rows.append(f"| {name} | {title} | {' | '.join(cells)} |")
    if rows:
        print(f"\n| set | router | {' | '.join(title for title, _ in _COLUMNS.values())} |")
        print("| --- " * (2 + len(_COLUMNS)) + "|", *rows, sep="\n")
    has = (name for name, on in _CPU.items() if on is True and name.startswith(("avx", "amx")))
    print(f"\n{_CPU.get('cpu_name', _CPU.get('architecture'))}: {' '.join(sorted(has))}")


if __name__ == "__main__":
    main()
