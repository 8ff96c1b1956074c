"""What is trained on, and what it is measured on."""

import random
from dataclasses import dataclass
from pathlib import Path

from router_model.capabilities import Capability, load_capabilities
from training.logs.rows import Row, read_log
from training.options import Material


@dataclass(frozen=True)
class Case:
    folder: str
    source: str = "train.jsonl"
    seeds: int = 1


CASES = {
    "clinc150": Case("clinc150"),
    "clinc150_10shot": Case("clinc150", "train_10shot.jsonl", seeds=3),
    "massive_zh_2000": Case("massive_zh", "train_2000.jsonl", seeds=3),
    "toole": Case("toole", "agents.yaml"),
    "sgd": Case("sgd"),
    "banking77": Case("banking77"),
    "crosswoz": Case("crosswoz"),
    "clinc150_files": Case("clinc150"),
    "massive_zh": Case("massive_zh"),
}


def rows_of(file: Path) -> list[Row]:
    return read_log([file], print).rows


def material_of(name: str, data: Path) -> Material:
    source = data / CASES[name].folder / CASES[name].source
    if source.suffix == ".yaml":
        return Material(capabilities=load_capabilities(source))
    return _with_files(rows_of(source)) if name == "clinc150_files" else Material(rows_of(source))


def _with_files(rows: list[Row]) -> Material:
    """Fifteen agents lose their logs, and keep a file with three examples."""
    chance = random.Random(0)
    reduced = chance.sample(sorted({row.agent for row in rows}), 15)
    files = [
        Capability(
            name, examples=tuple(chance.sample([r.text for r in rows if r.agent == name], 3))
        )
        for name in reduced
    ]
    return Material([row for row in rows if row.agent not in reduced], files)
