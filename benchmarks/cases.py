"""What is trained on, and what it is measured on."""

import json
import random
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from benchmarks import context
from router_model.agents.capabilities import load_capabilities
from router_model.schema.request import Turn
from training.data.inputs import TrainingData
from training.data.rows import Row, read_log

WORK = Path(__file__).parent / ".work"


Change = Callable[[list[Row]], list[Row]]


@dataclass(frozen=True)
class Case:
    folder: str
    source: str = "train.jsonl"
    logs: Change = list  # what becomes of the training rows
    both: Change = list  # and then of those and the measured rows alike


def rows_of(file: Path) -> list[Row]:
    return read_log([file], print).rows


def lines_of(file: Path) -> list[dict]:
    if not file.exists():
        raise SystemExit(f"{file} does not exist. docs/benchmarks.md lists what --data holds.")
    return [json.loads(line) for line in file.read_bytes().splitlines()]


def bundle_of(name: str) -> Path:
    if not (model := WORK / name / "model").exists():
        raise SystemExit(f"Run `python -m benchmarks --only {name}` first.")
    return model.resolve()


def training_data_of(name: str, data: Path) -> TrainingData:
    source = data / CASES[name].folder / CASES[name].source
    if source.suffix == ".yaml":
        return TrainingData(capabilities=load_capabilities(source))
    rows = CASES[name].both(CASES[name].logs(rows_of(source)))
    return TrainingData(rows, context_fields=tuple(dict(rows[0].context_values)))


def measured_rows_of(name: str, data: Path, split: str) -> list[Row]:
    return CASES[name].both(rows_of(data / CASES[name].folder / f"{split}.jsonl"))


def flipped(rows: list[Row], share: float) -> list[Row]:
    """With this share of the labels changed to another agent's, at random."""
    chance = random.Random(0)
    agents = sorted({row.agent for row in rows})
    wrong = set(chance.sample(range(len(rows)), round(share * len(rows))))
    return [
        replace(row, agent=chance.choice([agent for agent in agents if agent != row.agent]))
        if at in wrong
        else row
        for at, row in enumerate(rows)
    ]


def _noisy(rows: list[Row]) -> list[Row]:
    """Like real logs: from 100 rows an agent down to 4, and a tenth of the labels wrong."""
    chance = random.Random(0)
    agents = sorted({row.agent for row in rows})
    chance.shuffle(agents)
    sample = []
    for rank, agent in enumerate(agents):
        own = [row for row in rows if row.agent == agent]
        sample += chance.sample(own, min(len(own), 300 // (rank + 3) + 1))
    return flipped(sample, 0.1)


def few_and_noisy(rows: list[Row]) -> list[Row]:
    """From 5 to 15 rows an agent, with a typo in 20% of them and a wrong label on 5%."""
    chance = random.Random(0)
    sample = [
        row
        for agent in sorted({row.agent for row in rows})
        for row in chance.sample([row for row in rows if row.agent == agent], chance.randint(5, 15))
    ]

    def with_typo(row: Row) -> Row:
        place = chance.randrange(len(row.text))
        return replace(row, turns=(Turn(row.text[:place] + row.text[place + 1 :]),))

    sample = [with_typo(row) if chance.random() < 0.2 else row for row in sample]
    return flipped(sample, 0.05)


def _half(rows: list[Row]) -> list[Row]:
    """Every second agent by name, with 20 rows each. The others' requests then fit no agent."""
    chance = random.Random(0)
    return [
        row
        for agent in sorted({row.agent for row in rows})[::2]
        for row in chance.sample([row for row in rows if row.agent == agent], 20)
    ]


def _joined(rows: list[Row]) -> list[Row]:
    """Each row is followed by three more of its agent's, to time long Chinese rows."""
    chance = random.Random(0)
    texts = {agent: [r.text for r in rows if r.agent == agent] for agent in {r.agent for r in rows}}
    return [
        replace(row, turns=(Turn("".join([row.text, *chance.choices(texts[row.agent], k=3)])),))
        for row in rows
    ]


CASES = {
    "reddit_help": Case("reddit_help"),
    "reddit_titles": Case("reddit_help", "train_titles.jsonl"),
    "github_issues": Case("github_issues"),
    "dolly": Case("dolly"),
    "medical_zh": Case("medical_zh"),
    "star": Case("star"),
    "sgd": Case("sgd"),
    "crosswoz": Case("crosswoz"),
    "clinc150": Case("clinc150"),
    "clinc150_10shot": Case("clinc150", "train_10shot.jsonl"),
    "massive_zh_2000": Case("massive_zh", "train_2000.jsonl"),
    "banking77": Case("banking77"),
    "banking77_noisy": Case("banking77", logs=_noisy),
    "banking77_few": Case("banking77", logs=few_and_noisy),
    "banking77_half": Case("banking77", logs=_half),
    "toole": Case("toole", "agents.yaml"),
    "medical_zh_long": Case("medical_zh", both=_joined),
    "first_tenant": Case("clinc150", both=partial(context.of_tenant, 0)),
    "second_tenant": Case("clinc150", both=partial(context.of_tenant, 1)),
    "two_tenants": Case("clinc150", both=context.two_tenants),
    "two_channels": Case("clinc150", both=context.two_channels),
    "banking77_few_random_field": Case("banking77", logs=few_and_noisy, both=context.random_field),
    "reddit_help_random_field": Case("reddit_help", both=context.random_field),
}
