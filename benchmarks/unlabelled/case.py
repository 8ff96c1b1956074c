"""Fifteen agents that overlap, a line about each, and logs of which half fit none of them."""

import random
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from statistics import mean

from benchmarks.cases import WORK, rows_of
from router_model import Router
from router_model.agents.capabilities import OUT_OF_SCOPE, load_capabilities
from router_model.bundle.contents import Bundle
from router_model.bundle.reader import read_bundle
from serving.store.database import Store, open_store
from serving.store.importing import import_rows
from tests.support.processes import run
from training.data.rows import Row

AGENTS = Path(__file__).with_name("agents.yaml")
NAMES = [file.name for file in load_capabilities(AGENTS)]


def traffic(data: Path) -> list[Row]:
    """Return the agents' 1,500 training rows and as many of other intents, with true labels."""
    rows, chance = rows_of(data / "clinc150" / "train.jsonl"), random.Random(0)
    own = [row for row in rows if row.agent in NAMES]
    others = chance.sample([row for row in rows if row.agent not in NAMES], len(own))
    return chance.sample(own + [replace(row, agent=OUT_OF_SCOPE) for row in others], 2 * len(own))


def top_1(bundle: Bundle, data: Path, split: str = "test") -> float:
    router, rows = Router(bundle), rows_of(data / "clinc150" / f"{split}.jsonl")
    own = (row for row in rows if row.agent in NAMES)
    return mean(router.route(row.text).candidates[0].agent == row.agent for row in own)


def described() -> Path:
    """Return the model of the descriptions alone, which is trained once."""
    if not (folder := WORK / "unlabelled" / "model").exists():
        trained([], folder)
    return folder


def trained(logs: list[Path], folder: Path) -> Bundle:
    folder.parent.mkdir(parents=True, exist_ok=True)
    options = [option for file in logs for option in ("--logs", file)]
    run("train", *options, "--agents", AGENTS, "--out", folder, cwd=folder.parent)
    return read_bundle(folder)


def store_with(rows: Iterable[Row], scratch: Path) -> Store:
    store = open_store(scratch / "store.db", create=True)
    for _ in import_rows(store, read_bundle(described()), rows):
        pass
    return store
