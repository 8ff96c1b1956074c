"""The commands that lead from rows without a usable label to a router."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from training.data.inputs import Findings
from training.data.rows import NO_LABEL
from training.data.survey import rows_phrase


def next_steps(
    found: Findings,
    logs: Sequence[Path],
    agents: Path | None,
    rules: Path | None,
    fields: Sequence[str],
) -> Iterator[str]:
    """Yield lines of advice, with commands that name the user's own files."""
    read = [f"--logs {shlex.quote(str(path))}" for path in logs]
    files = " ".join(read + [f"--field {shlex.quote(field)}" for field in fields])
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
