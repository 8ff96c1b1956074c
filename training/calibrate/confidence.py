"""Fitting the confidence's weights: maximum likelihood on held-out rows, under a Gaussian prior.

The prior in `prior.json` was fitted in the same way over public sets, by `benchmarks.prior`.
It weighs as much as `PRIOR_ROWS` rows, so a handful move it little, and a few hundred decide.
"""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from router_model.model.arrays import Floats
from router_model.model.confidence import FEATURES, Confidence
from training.calibrate.folds import HeldOut
from training.calibrate.losses import Loss, message_losses, ranking_loss, text_losses, turn_loss
from training.calibrate.texts import ambiguous_texts, scored_texts
from training.options import DEFAULT_OUT_OF_SCOPE_SHARE

PRIOR_ROWS = 150

_MIN_SHARE = 0.001  # even where none is expected, gibberish must not be answered with confidence

Stage = tuple[str, ...]  # the models that are fitted together


class Prior(NamedTuple):
    mean: Confidence
    information: Mapping[str, Floats]  # Fisher's, of one row, by the first model of each stage


@cache
def shipped_prior() -> Prior:
    stored = json.loads((files(__package__) / "prior.json").read_bytes())
    information = {model: np.array(matrix) for model, matrix in stored["information"].items()}
    return Prior(Confidence(stored["mean"]), information)


class Fit:
    """The stages in order. Each is fitted on features that the weights before it give."""

    def __init__(self, folds: Sequence[HeldOut], start: Confidence) -> None:
        self.confidence = start
        self._folds = [fold.with_confidence(start) for fold in folds]

    def stages(self) -> Iterator[tuple[Stage, Loss]]:
        """Set `confidence` after each stage, before taking the next."""
        texts = scored_texts(self._folds, DEFAULT_OUT_OF_SCOPE_SHARE)
        yield ("ranking",), ranking_loss(texts)
        texts += ambiguous_texts(self._folds)
        for source in ("encoder", "student"):
            scope, agent = text_losses(texts, self.confidence, source)
            yield (f"{source}_scope",), scope
            yield (f"{source}_agent",), agent
        yield ("candidate", "message"), message_losses(self._folds, self.confidence)
        yield ("turn",), turn_loss(self._folds, self.confidence)


def calibrate(folds: Sequence[HeldOut], share: float, prior: Prior | None = None) -> Confidence:
    """`share` is the part of the traffic that is expected to be out of scope."""
    prior = prior or shipped_prior()
    fit = Fit(folds, prior.mean)
    for stage, loss in fit.stages():
        precision = PRIOR_ROWS * prior.information[stage[0]]
        fitted = posterior_mode(loss, vector_of(prior.mean, stage), precision)
        fit.confidence = with_vector(fit.confidence, stage, fitted)
    # The fit assumes the default share. Another one multiplies the odds of being out of scope.
    shift = _log_odds(max(share, _MIN_SHARE)) - _log_odds(DEFAULT_OUT_OF_SCOPE_SHARE)
    weights = dict(fit.confidence.weights)
    for model in ("encoder_scope", "student_scope"):
        weights[model] = {**weights[model], "bias": weights[model]["bias"] - shift}
    return Confidence(weights)


def posterior_mode(
    loss: Loss, mean: Floats, precision: Floats, start: Floats | None = None
) -> Floats:
    if not loss.rows:
        return mean
    # In the prior's own units all directions are alike, so the search needs few steps.
    scale = np.linalg.inv(np.linalg.cholesky(precision)).T
    best = minimize(
        lambda steps: loss.of(mean + scale @ steps) + steps @ steps / 2,
        np.zeros(len(mean)) if start is None else np.linalg.solve(scale, start - mean),
        method="BFGS",
        options={"gtol": 0.01},
    )
    mode: Floats = mean + scale @ best.x
    return mode


def vector_of(confidence: Confidence, stage: Stage) -> Floats:
    return np.concatenate([confidence.vectors[model] for model in stage])


def with_vector(confidence: Confidence, stage: Stage, vector: Floats) -> Confidence:
    values = iter(vector.tolist())
    fitted = {model: {name: next(values) for name in FEATURES[model]} for model in stage}
    return Confidence({**confidence.weights, **fitted})


def _log_odds(probability: float) -> float:
    return math.log(probability / (1 - probability))
