"""What `check` reports of the files that it read, and what it advises next."""

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from training.data.inputs import Findings, TrainingData
from training.data.rows import NO_LABEL, Layout, Skipped
from training.data.survey import rows_phrase

_MAX_SKIPPED_LISTED = 1000


@dataclass(frozen=True)
class Alias:
    agent: str
    rows: int


@dataclass(frozen=True)
class SplitAgent:
    successors: tuple[str, ...]
    waiting: int  # rows whose request has no new label yet
    relabelled: int


@dataclass(frozen=True)
class Summary:
    """The fields are those of `check --json`."""

    rows: int
    skipped: int
    unlabelled: int
    model_labelled: int
    random_sample: int
    agents: dict[str, int]
    capability_files: list[str]
    aliases: dict[str, Alias]
    split: dict[str, SplitAgent]
    disabled: list[str]
    files: dict[str, int]
    label_sources: dict[str, int]
    skipped_rows: list[Skipped]

    def agent_table(self) -> list[tuple[str, int, str, str]]:
        """Return each agent's name, its rows, whether it has a file, and how it has changed."""
        described = set(self.capability_files)
        return [
            (name, self.agents.get(name, 0), "yes" * (name in described), "; ".join(self._of(name)))
            for name in sorted({*self.agents, *described, *self.split})
        ]

    def _of(self, name: str) -> Iterator[str]:
        if name in self.disabled:
            yield "disabled"
        for old, alias in self.aliases.items():
            if alias.agent == name:
                yield f"{alias.rows:,} labelled {old}"
        if split := self.split.get(name):
            yield f"split into {', '.join(split.successors)}"
            yield f"{split.waiting:,} to relabel, {split.relabelled:,} done"


def summary_of(data: TrainingData, found: Findings) -> Summary:
    log, today, labels = found.log, found.renamed, data.labels
    waiting = Counter(row.agent for row in today.waiting)
    relabelled = Counter(row.agent for row in today.relabelled)
    stale = (*today.waiting, *today.relabelled)
    skipped = log.skipped + [Skipped(row.place, "the label of a split agent") for row in stale]
    return Summary(
        rows=len(log.rows),
        skipped=len(skipped),
        unlabelled=sum(skip.reason == NO_LABEL for skip in skipped),
        model_labelled=sum(row.by_model for row in log.rows),
        random_sample=sum(row.random_sample and not row.by_model for row in log.rows),
        agents=dict(sorted(log.counts.items())),
        capability_files=sorted(file.name for file in data.capabilities),
        aliases={old: Alias(labels.current(old), n) for old, n in sorted(today.aliases.items())},
        split={
            old: SplitAgent(labels.successors(old), waiting[old], relabelled[old])
            for old in sorted(waiting | relabelled)
        },
        disabled=sorted(file.name for file in data.capabilities if not file.enabled),
        files=log.files,
        label_sources=dict(log.sources.most_common()),
        skipped_rows=skipped[:_MAX_SKIPPED_LISTED],
    )


def next_steps(
    found: Findings,
    logs: Sequence[Path],
    agents: Path | None,
    rules: Path | None,
    layout: Layout,
) -> Iterator[str]:
    """Yield lines of advice, with commands that name the user's own files."""
    read = [f"--logs {shlex.quote(str(path))}" for path in logs]
    files = " ".join(read + [f"--field {shlex.quote(field)}" for field in layout.fields])
    files += " --labelled-by model" * layout.by_model
    described = f"--agents {shlex.quote(str(agents or 'agents'))}"
    described += f" --rules {shlex.quote(str(rules))}" if rules else ""
    rows = found.log.rows
    unlabelled = sum(skip.reason == NO_LABEL for skip in found.log.skipped)
    if not (waiting := unlabelled + len(found.renamed.waiting)):
        if rows and all(row.by_model for row in rows):
            yield "No person gave any of these labels, so none can calibrate or measure a model."
            yield "Train, and then check a sample of them in the console:"
            yield f"  reach-router train {files} {described} --out model"
            yield f"  reach-router import model {files} --store decisions.db"
        return
    yield f"Next, get labels for {rows_phrase(waiting)}."
    if not agents:
        yield "Describe each agent in the folder agents, in a YAML file with two lines:"
        yield "  name: hr_agent"
        yield "  description: Answers questions on leave and pay."
    source = "the labelled rows" if rows else "the descriptions alone"
    yield f"To label them yourself, by group, train from {source} and open the console:"
    yield f"  reach-router train {f'{files} ' if rows else ''}{described} --out model"
    yield f"  reach-router import model {files} --store decisions.db"
    yield "  reach-router serve model --store decisions.db"
    yield "Or have your own language model label them, through an OpenAI-compatible endpoint:"
    yield (
        f"  reach-router label {files} {described} --llm URL --llm-model NAME --out labelled.jsonl"
    )
