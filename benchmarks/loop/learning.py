"""Figures that need training. Each function takes the data's folder and a scratch folder."""

import json
import random
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from statistics import mean

from benchmarks.cases import bundle_of, flipped, rows_of
from router_model.bundle.contents import Bundle
from router_model.bundle.reader import read_bundle
from serving.console.labelling.review import review_queue
from serving.console.labelling.view import View
from serving.store import labels
from serving.store.database import open_store
from serving.store.importing import import_rows
from training.data.inputs import TrainingData
from training.data.rows import Row
from training.evaluate.audit import audit as suspects_among
from training.evaluate.gate import run_gate
from training.evaluate.outcomes import outcomes_of
from training.options import Options
from training.pipeline.train import train
from training.progress import Progress


def _trained(rows: list[Row], scratch: Path, seed: int = 0) -> Bundle:
    return train(TrainingData(rows), Options(seed=seed), scratch / "model", Progress()).bundle


def audit(data: Path, scratch: Path) -> dict[str, float]:
    clean = rows_of(data / "banking77" / "train.jsonl")
    noisy = flipped(clean, 0.05)
    wrong = {row.place for row, before in zip(noisy, clean, strict=True) if row != before}
    top = suspects_among(noisy, None, Progress())[: len(wrong)]
    return {"found": mean(suspect.row.place in wrong for suspect in top)}


def queue(data: Path, scratch: Path, seed: int) -> dict[str, float]:
    """The other training rows are the traffic, and their own labels are the reviewer's answers."""
    rows = rows_of(data / "massive_zh" / "train.jsonl")
    random.Random(seed).shuffle(rows)
    known, traffic = rows[:300], rows[300:]
    chosen = _in_queue_order(_trained(known, scratch, seed), traffic, scratch)
    test = rows_of(data / "massive_zh" / "test.jsonl")
    by_queue, at_random = (
        mean(at.right for at in outcomes_of(_trained(known + more, scratch, seed), test))
        for more in (chosen, traffic[:500])
    )
    return {"by_queue": by_queue, "at_random": at_random, "gain": by_queue - at_random}


def _in_queue_order(bundle: Bundle, traffic: list[Row], scratch: Path) -> list[Row]:
    """Each member of a group counts as a label of its own, and so does the random sample."""
    store, by_text = open_store(scratch / "store.db", create=True), {r.text: r for r in traffic}
    list(import_rows(store, bundle, [replace(row, agent="") for row in traffic]))
    chosen: list[Row] = []
    with store.writing() as connection:
        while len(chosen) < 500:
            for card in review_queue(View(connection, bundle), 8):
                for member in card["members"]:
                    chosen.append(by_text[member["text"]])
                    label = labels.Label(chosen[-1].agent, sampled=card["kind"] == "sample")
                    stored = labels.find_request(connection, member["decision_id"])
                    labels.add(connection, stored, label, member["decision_id"])
    return chosen[:500]


def scale(data: Path, scratch: Path) -> dict[str, float]:
    def fitted(name: str) -> dict[str, float]:
        out = scratch / name
        subprocess.run([sys.executable, "-m", "benchmarks.fit", name, "0", data, out], check=True)
        return json.loads((out / "training.json").read_text())

    small, large = fitted("clinc150_10000"), fitted("clinc150_100000")
    minutes = large["processor_minutes"]
    return {
        "minutes": minutes,
        "times": minutes / small["processor_minutes"],
        "gb": large["train_gb"],
    }


def gate(data: Path, scratch: Path) -> dict[str, float]:
    """The lost agent has no test row, so that the gate cannot lean on accuracy."""
    rows = rows_of(data / "clinc150" / "train_10shot.jsonl")
    agents = random.Random(0).sample([row.agent for row in rows], len(rows))
    shuffled = [replace(row, agent=agent) for row, agent in zip(rows, agents, strict=True)]
    lacking = [row for row in rows if row.agent != agents[0]]
    test = [row for row in rows_of(data / "clinc150" / "test.jsonl")[::3] if row.agent != agents[0]]
    champion, reseeded = (read_bundle(bundle_of("clinc150_10shot", seed)) for seed in (0, 1))
    bad = (_trained(logs, scratch) for logs in (shuffled, lacking))
    return {
        "refused": mean(not run_gate(champion, model, test, Progress()).passed for model in bad),
        "passed": float(run_gate(champion, reseeded, test, Progress()).passed),
    }
