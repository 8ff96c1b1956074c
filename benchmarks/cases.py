"""What is trained on, and what it is measured on."""

import json
import random
from dataclasses import dataclass, replace
from pathlib import Path

from router_model.agents.capabilities import Capability, load_capabilities
from router_model.schema.request import Turn
from training.data.inputs import TrainingData
from training.data.rows import Row, read_log

WORK = Path(__file__).parent / ".work"


@dataclass(frozen=True)
class Case:
    folder: str
    source: str = "train.jsonl"
    seeds: int = 1
    teacher: str | None = None


CASES = {
    "clinc150": Case("clinc150"),
    "clinc150_10shot": Case("clinc150", "train_10shot.jsonl", seeds=3),
    "massive_zh_2000": Case("massive_zh", "train_2000.jsonl", seeds=3),
    "toole": Case("toole", "agents.yaml"),
    "sgd": Case("sgd"),
    "banking77": Case("banking77"),
    "banking77_noisy": Case("banking77"),
    "banking77_few": Case("banking77"),
    "banking77_taught": Case("banking77", teacher="sentence-transformers/all-mpnet-base-v2"),
    "banking77_half": Case("banking77"),
    "crosswoz": Case("crosswoz"),
    "clinc150_files": Case("clinc150"),
    "massive_zh": Case("massive_zh"),
}


def rows_of(file: Path) -> list[Row]:
    return read_log([file], print).rows


def lines_of(file: Path) -> list[dict]:
    if not file.exists():
        raise SystemExit(f"{file} does not exist. docs/benchmarks.md lists what --data holds.")
    return [json.loads(line) for line in file.read_bytes().splitlines()]


def bundle_of(name: str, seed: int = 0) -> Path:
    if not (model := WORK / f"{name}-{seed}" / "model").exists():
        raise SystemExit(f"Run `python -m benchmarks --only {name}` first.")
    return model.resolve()


def bundles_of(name: str) -> list[Path]:
    return [bundle_of(name, seed) for seed in range(CASES[name].seeds)]


def training_data_of(name: str, data: Path) -> TrainingData:
    """A name such as clinc150_100000 stands for that set, padded out to so many rows."""
    if name not in CASES:
        folder, _, count = name.rpartition("_")
        return _padded(rows_of(data / folder / "train.jsonl"), int(count))
    source = data / CASES[name].folder / CASES[name].source
    if source.suffix == ".yaml":
        return TrainingData(capabilities=load_capabilities(source))
    prepare = {
        "clinc150_files": _with_files,
        "banking77_noisy": _noisy,
        "banking77_few": few_and_noisy,
        "banking77_taught": _with_unlabelled,
        "banking77_half": _half,
    }
    return prepare.get(name, TrainingData)(rows_of(source))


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


def _noisy(rows: list[Row]) -> TrainingData:
    """Like real logs: from 100 rows an agent down to 4, and a tenth of the labels wrong."""
    chance = random.Random(0)
    agents = sorted({row.agent for row in rows})
    chance.shuffle(agents)
    sample = []
    for rank, agent in enumerate(agents):
        own = [row for row in rows if row.agent == agent]
        sample += chance.sample(own, min(len(own), 300 // (rank + 3) + 1))
    return TrainingData(flipped(sample, 0.1))


def few_and_noisy(rows: list[Row]) -> TrainingData:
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
    return TrainingData(flipped(sample, 0.05))


def _with_unlabelled(rows: list[Row]) -> TrainingData:
    """The few noisy rows, and 3,000 of the set's others without their labels."""
    data = few_and_noisy(rows)
    labelled = {row.place for row in data.rows}
    others = random.Random(0).sample([row for row in rows if row.place not in labelled], 3000)
    return replace(data, unlabelled=[replace(row, agent="") for row in others])


def _half(rows: list[Row]) -> TrainingData:
    """Every second agent by name, with 20 rows each. The others' requests then fit no agent."""
    chance = random.Random(0)
    return TrainingData(
        [
            row
            for agent in sorted({row.agent for row in rows})[::2]
            for row in chance.sample([row for row in rows if row.agent == agent], 20)
        ]
    )


def _with_files(rows: list[Row]) -> TrainingData:
    """Fifteen agents lose their logs, and keep a file with three examples."""
    chance = random.Random(0)
    reduced = chance.sample(sorted({row.agent for row in rows}), 15)
    files = [
        Capability(
            name, examples=tuple(chance.sample([r.text for r in rows if r.agent == name], 3))
        )
        for name in reduced
    ]
    return TrainingData([row for row in rows if row.agent not in reduced], files)


def _padded(rows: list[Row], count: int) -> TrainingData:
    """Each row gets two of the set's words at random, so that no text repeats."""
    chance = random.Random(0)
    words = sorted({word for row in rows for word in row.text.split()})
    return TrainingData(
        [
            Row((Turn(" ".join([row.text, *chance.choices(words, k=2)])),), row.agent)
            for row in chance.choices(rows, k=count)
        ]
    )
