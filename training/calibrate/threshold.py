"""The threshold that meets a precision target."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from router_model.model.arrays import Floats
from router_model.rules.policy import DEFAULT_THRESHOLD
from training.calibrate.folds import HeldOut
from training.calibrate.intervals import ONE_SIDED, wilson_low
from training.calibrate.texts import scored_texts

# Real off-topic requests get a little more confidence than the easiest synthetic ones, so a
# threshold near 0 would refuse the synthetic ones and let the real ones through.
_MIN_THRESHOLD = 0.1


@dataclass(frozen=True)
class WeightedSample:
    """Held-out rows and synthetic out-of-scope examples, weighted like the expected traffic."""

    confidence: Floats
    correct: Floats
    weight: Floats


@dataclass(frozen=True)
class PrecisionTarget:
    target: float
    supported: bool
    threshold: float
    coverage: float
    precision_at_least: float


def weighted_sample(folds: Sequence[HeldOut], share: float) -> WeightedSample:
    """`share` is the part of the traffic that is expected to be out of scope."""
    known = [(fold, case) for fold in folds for case in fold.logged if case.agent is not None]
    predicted = ((fold.probabilities(case), case.agent) for fold, case in known)
    rows = [(found.max(), found.argmax() == agent, 1.0) for found, agent in predicted]
    texts = scored_texts(folds, share)
    outside = [text for text in texts if text.agent is None and text.weight]
    scale = len(rows) / max(1, sum(text.agent is not None for text in texts))
    for text in outside:
        rows.append(
            (text.model.reader.read(text.by_encoder).confidence, False, scale * text.weight)
        )
    return WeightedSample(*np.array(rows, dtype=float).reshape(-1, 3).T)


def fit_threshold(sample: WeightedSample, target: float) -> PrecisionTarget:
    """Find the lowest threshold whose precision reaches `target`, by its Wilson lower bound.

    If there is none, the one with the highest bound, and never one below the default.
    """
    if not len(sample.confidence):
        return PrecisionTarget(target, False, max(target, DEFAULT_THRESHOLD), 0.0, 0.0)
    order = np.argsort(-sample.confidence, kind="stable")
    confidence, weight = sample.confidence[order], sample.weight[order]
    last_of_ties = np.append(confidence[1:] < confidence[:-1], True)
    routed = weight.cumsum()[last_of_ties]
    precision = (weight * sample.correct[order]).cumsum()[last_of_ties] / routed
    bound = wilson_low(precision, routed, ONE_SIDED)
    confidence = confidence[last_of_ties]
    enough = np.flatnonzero(bound >= target)
    if len(enough):
        threshold = max(confidence[enough[-1]], _MIN_THRESHOLD)
    else:
        # A calibrated confidence of `target` is the best guide left.
        threshold = max(confidence[bound.argmax()], target, DEFAULT_THRESHOLD)
    index = np.searchsorted(-confidence, -threshold, side="right") - 1
    coverage, least = (routed[index] / routed[-1], bound[index]) if index >= 0 else (0.0, 0.0)
    return PrecisionTarget(target, len(enough) > 0, *map(float, (threshold, coverage, least)))
