"""What `check` reports of the files that it read, and what it advises next."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from router_model.agents.capabilities import Capability
from router_model.agents.labels import Labels
from training.data.labels import Renamed
from training.data.readers.records import ReadOptions
from training.data.rows import NO_LABEL, Log, Skipped
from training.progress import rows_phrase

_MAX_SKIPPED_LISTED = 1000


def summary_of(
    log: Log, today: Renamed, distinct: Counter[str], files: Sequence[Capability]
) -> dict[str, Any]:
    """Return the fields of `check --json`. The log's rows name the agents of today."""
    labels = Labels(files)
    waiting = Counter(row.agent for row in today.waiting)
    done = Counter(row.agent for row in today.relabelled)
    stale = (*today.waiting, *today.relabelled)
    skipped = log.skipped + [Skipped(row.place, "the label of a split agent") for row in stale]
    aliases = sorted(today.aliases.items())
    split = {old: labels.successors(old) for old in sorted(waiting | done)}
    return {
        "rows": len(log.rows),
        "skipped": len(skipped),
        "unlabelled": sum(skip.reason == NO_LABEL for skip in skipped),
        "model_labelled": sum(row.by_model for row in log.rows),
        "random_sample": sum(row.random_sample and not row.by_model for row in log.rows),
        "agents": dict(sorted(log.counts.items())),
        "different_requests": dict(sorted(distinct.items())),
        "capability_files": sorted(file.name for file in files),
        "aliases": {old: {"agent": labels.current(old), "rows": rows} for old, rows in aliases},
        "split": {
            old: {"successors": parts, "waiting": waiting[old], "relabelled": done[old]}
            for old, parts in split.items()
        },
        "disabled": sorted(file.name for file in files if not file.enabled),
        "files": log.files,
        "encodings": log.encodings,
        "label_sources": dict(log.sources.most_common()),
        "skipped_rows": list(map(asdict, skipped[:_MAX_SKIPPED_LISTED])),
    }


def agent_table(summary: dict[str, Any]) -> Iterator[tuple[str, int, int, str, str]]:
    """Yield each agent's name, rows, different requests, whether it has a file, and its changes."""
    changes = defaultdict(list, {name: ["disabled"] for name in summary["disabled"]})
    for old, alias in summary["aliases"].items():
        changes[alias["agent"]].append(f"{alias['rows']:,} labelled {old}")
    for old, split in summary["split"].items():
        changes[old].append(f"split into {', '.join(split['successors'])}")
        changes[old].append(f"{split['waiting']:,} to relabel, {split['relabelled']:,} done")
    described = set(summary["capability_files"])
    for name in sorted({*summary["agents"], *described, *summary["split"]}):
        rows, different = (summary[key].get(name, 0) for key in ("agents", "different_requests"))
        yield name, rows, different, "yes" * (name in described), "; ".join(changes[name])


def next_steps(
    summary: dict[str, Any],
    logs: Sequence[Path],
    agents: Path | None,
    rules: Path | None,
    options: ReadOptions,
) -> Iterator[str]:
    """Yield lines of advice, with commands that name the user's own files."""
    files = _repeated("--logs", *logs) + _repeated("--field", *options.fields)
    files += " --labelled-by model" * options.by_model
    context = _repeated("--context", *options.context_fields)
    rows = summary["rows"]
    waiting = summary["unlabelled"] + sum(one["waiting"] for one in summary["split"].values())
    described = _repeated("--agents", agents or "agents" * bool(waiting))
    described += _repeated("--rules", rules)
    if waiting:
        yield f"Next, get labels for {rows_phrase(waiting)}."
        if not agents:
            yield "Describe each agent in the folder agents, in a YAML file with two lines:"
            yield "  name: hr_agent"
            yield "  description: Answers questions on leave and pay."
        source = "the labelled rows" if rows else "the descriptions alone"
        yield f"To label them yourself, by group, train from {source} and open the console:"
    elif rows and rows == summary["model_labelled"]:
        yield "No person gave any of these labels, so figures will show only agreement with them."
        yield "Train, and then check a sample of them in the console:"
    else:
        return
    yield f"  reach-router train{files + context if rows else ''}{described} --out model"
    yield f"  reach-router import model{files} --store decisions.db"
    yield "  reach-router serve model --store decisions.db"
    if waiting:
        llm = "--llm URL --llm-model NAME"
        yield "Or have your own language model label them, through an OpenAI-compatible endpoint:"
        yield f"  reach-router label{files}{context}{described} {llm} --out labelled.jsonl"


def _repeated(name: str, *values: object) -> str:
    return "".join(f" {name} {shlex.quote(str(value))}" for value in values if value)
