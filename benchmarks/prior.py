"""Fit the confidence's prior over the public sets, and write `training/calibrate/prior.json`.

Each set counts alike, through the rows that training holds out. No test file is read.
"""

import argparse
import json
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

import numpy as np

from benchmarks.cases import rows_of, training_data_of
from router_model.model.confidence import Confidence
from training.calibrate.confidence import (
    Fit,
    posterior_mode,
    shipped_prior,
    vector_of,
    with_vector,
)
from training.calibrate.folds import Fold
from training.calibrate.losses import Loss
from training.data.inputs import agents_of
from training.options import Options
from training.pipeline.cross_validation import fit_models
from training.progress import Progress

SETS = ("clinc150", "massive_zh_2000", "toole", "banking77_noisy")
# Rows that a set's own folds lack: real off-topic ones, another language, or any at all.
_ADDED_ROWS = {
    "clinc150": ("clinc150/train_out_of_scope.jsonl", 100),
    "massive_zh_2000": ("massive_en/validation.jsonl", 400),
    "toole": ("toole/validation.jsonl", 500),
}
_ROWS_A_SET = 1000
_SPREAD = 10.0  # of every weight around 0, before any row is seen
_STEP = 1e-2  # of the finite differences


def folds_of(name: str, data: Path) -> list[Fold]:
    training = training_data_of(name, data)
    names = [agent.name for agent in agents_of(training)]
    with tempfile.TemporaryDirectory() as folder:
        return fit_models(training, names, Options(), Path(folder), Progress()).folds


def with_added_rows(name: str, folds: list[Fold], data: Path) -> list[Fold]:
    if name not in _ADDED_ROWS:
        return folds
    file, count = _ADDED_ROWS[name]
    rows = rows_of(data / file)
    added = rows[:: len(rows) // count][:count]
    return [replace(folds[0], rows=[*added, *folds[0].rows]), *folds[1:]]


def fit_prior(sets: Sequence[Sequence[Fold]]) -> dict[str, object]:
    """The shipped prior only picks the texts that stand alone, for the first stages."""
    confidence: Confidence = shipped_prior().mean
    fits = [Fit([fold.held_out for fold in folds], confidence) for folds in sets]
    information = {}
    for found in zip(*(fit.stages() for fit in fits), strict=True):
        stage, loss = found[0][0], _pooled([loss for _, loss in found if loss.rows])
        size = len(vector_of(confidence, stage))
        weak = np.eye(size) / _SPREAD**2
        mode = posterior_mode(loss, np.zeros(size), weak, start=vector_of(confidence, stage))
        values, vectors = np.linalg.eigh(_hessian(loss, mode))
        curvature = vectors * values.clip(0) @ vectors.T
        information[stage[0]] = (curvature / loss.rows + weak / 100).round(8).tolist()
        confidence = with_vector(confidence, stage, mode.round(4))
        for fit in fits:
            fit.confidence = confidence
    return {"mean": confidence.weights, "information": information}


def _pooled(losses: Sequence[Loss]) -> Loss:
    return Loss(
        lambda vector: sum(loss.of(vector) * _ROWS_A_SET / loss.rows for loss in losses),
        _ROWS_A_SET * len(losses),
    )


def _hessian(loss: Loss, mode: np.ndarray) -> np.ndarray:
    def curvature(a: np.ndarray, b: np.ndarray) -> float:
        corners = [loss.of(mode + step) for step in (a + b, a - b, b - a, -a - b)]
        return np.dot(corners, [1, -1, -1, 1]) / (2 * _STEP) ** 2

    steps = _STEP * np.eye(len(mode))
    return np.array([[curvature(a, b) for b in steps] for a in steps])


def write_prior(prior: dict[str, object]) -> None:
    parts = (
        f' "{key}": {{\n'
        + ",\n".join(f'  "{model}": {json.dumps(value)}' for model, value in by_model.items())
        + "\n }"
        for key, by_model in prior.items()
    )
    file = Path(str(files("training.calibrate") / "prior.json"))
    file.write_text("{\n" + ",\n".join(parts) + "\n}\n", encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    data = parser.parse_args().data
    write_prior(fit_prior([with_added_rows(name, folds_of(name, data), data) for name in SETS]))


if __name__ == "__main__":
    main()
