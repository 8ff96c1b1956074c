"""Fit the confidence's prior over public sets, and write `router_model/model/prior.json`.

Each set counts alike, through the rows that training holds out and some validation rows. No test
file is read.
"""

import argparse
import json
import random
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.cases import rows_of, training_data_of
from benchmarks.surroundings.requests import surrounded_requests
from benchmarks.tagger.composer import Composer
from benchmarks.tagger.surroundings import KINDS, turns_of_kind
from router_model.model.confidence import FEATURES, Confidence, prior
from router_model.schema.request import RouteRequest, Turn
from training.augment.languages import language_of
from training.calibrate.confidence import choices, texts_of
from training.calibrate.held_out import Calibration, Fold
from training.calibrate.logit import fit_logit
from training.data.inputs import TrainingData, agents_of
from training.data.rows import Row
from training.data.splits import cross_fit
from training.options import Options
from training.pipeline.models import build_model, fine_tune_on, set_up, training_set
from training.progress import Progress

# With each set, rows that its own lack: off-topic ones, another language, or long ones.
SETS = {
    "clinc150_10shot": "clinc150/train_out_of_scope.jsonl",
    "massive_zh_2000": "massive_en/validation.jsonl",
    "toole": "toole/validation.jsonl",
    "banking77_noisy": None,
    "reddit_help": None,
    "reddit_titles": "reddit_help/validation.jsonl",
    "star": None,
}
_SURROUNDED = {"clinc150_10shot": "clinc150", "massive_zh_2000": "massive_zh_2000"}
_ADDED_ROWS = 400
_ROWS_A_SET = 1000
_SPREAD = 10.0  # of every weight around 0, before any row is seen


class PriorSet(NamedTuple):
    real: Fold
    surrounded: Fold  # has the real rows too


def first_fold(data: TrainingData, scratch: Path) -> tuple[Fold, list[str]]:
    names = [agent.name for agent in agents_of(data)]
    setup = set_up(data, names, Options(), scratch, Progress())
    splits = cross_fit(setup.data.rows)
    rows, scored = (splits[0].training, splits[0].scored) if splits else (setup.data.rows, [])
    learned = training_set(setup, rows)
    runs = fine_tune_on(setup, [learned], Progress())
    model, _ = build_model(setup, learned, runs, scratch / "model.onnx")
    return Fold.of(model, names, rows, scored, setup.background.held_out), names


def prior_set(name: str, data: Path, fold: Fold, names: Sequence[str]) -> PriorSet:
    def with_rows(rows: Sequence[Row]) -> Fold:
        return replace(fold, cases=[*fold.cases, *Fold.cases_of(rows, names)])

    rng, added = random.Random(0), rows_of(data / SETS[name]) if SETS[name] else []
    added = rng.sample(added, min(len(added), _ADDED_ROWS))
    # Real traffic often has no title.
    added[::2] = [replace(r, turns=(Turn(r.text.split("\n\n", 1)[-1]),)) for r in added[::2]]
    return PriorSet(with_rows(added), with_rows([*added, *_surrounded(name, data, fold, rng)]))


def _surrounded(name: str, data: Path, fold: Fold, rng: random.Random) -> Iterator[Row]:
    """The wordings are model-written, and the tagger was trained on none of them."""
    if name not in _SURROUNDED:
        return
    for _, body, agent in surrounded_requests(data, _SURROUNDED[name], "validation", 50):
        if turns := RouteRequest.parse(body).turns():
            yield Row(turns, agent)
    bare = [case.row for case in fold.cases]
    composer = Composer([row.text for row in bare], "held_out", rng)
    for kind in rng.choices(list(KINDS), list(KINDS.values()), k=700):
        row = rng.choice(bare)
        yield Row(turns_of_kind(kind, row.text, composer), row.agent)
    for _ in range(100):
        yield Row((Turn(composer.phrase("no_request", language_of(bare[0].text))),), "out_of_scope")


def fit_prior(sets: Sequence[PriorSet]) -> Confidence:
    confidence, texts = prior(), [texts_of([one.real]) for one in sets]
    for model, names in FEATURES.items():
        found = []
        for one, own_texts in zip(sets, texts, strict=True):
            fold = one.surrounded.calibrated(Calibration(confidence))
            weight = _ROWS_A_SET / len(one.real.cases if "_" in model else fold.cases)
            own = choices(model, [fold], own_texts)
            found += (choice._replace(weight=choice.weight * weight) for choice in own)
        zeros = np.zeros(len(names))
        fitted = fit_logit(found, zeros, zeros + _SPREAD, 0).round(3).tolist()
        confidence = confidence.updated(model, **dict(zip(names, fitted, strict=True)))
    return confidence


def write_prior(confidence: Confidence) -> None:
    lines = (f' "{name}": {json.dumps(dict(one))}' for name, one in confidence.weights.items())
    file = Path(str(files("router_model.model") / "prior.json"))
    file.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    data, sets = parser.parse_args().data, []
    for name in SETS:
        with tempfile.TemporaryDirectory() as scratch:
            fold, names = first_fold(training_data_of(name, data), Path(scratch))
        sets.append(prior_set(name, data, fold, names))
    write_prior(fit_prior(sets))


if __name__ == "__main__":
    main()
