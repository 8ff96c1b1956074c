"""The threshold that follows from a precision target, or from the cost of a misroute."""

from dataclasses import dataclass

import numpy as np

from router_model.bundle.contents import Goal
from router_model.intervals import ONE_SIDED, wilson_low
from router_model.model.arrays import Floats
from router_model.rules.policy import DEFAULT_THRESHOLD

# Real off-topic requests get a little more confidence than the easiest synthetic ones, so a
# threshold near 0 would refuse the synthetic ones and let the real ones through.
_MIN_THRESHOLD = 0.1


@dataclass(frozen=True)
class WeightedSample:
    """Rows that the model was not trained on, weighted like the traffic."""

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


@dataclass(frozen=True)
class ThresholdChoice:
    threshold: float
    supported: bool  # if not, the sentence is a warning
    sentence: str  # empty where the goal asks for nothing


def choose_threshold(goal: Goal, sample: WeightedSample, rows: str) -> ThresholdChoice:
    """Take the higher of what the goal's two parts need. `rows` names the sample for the user."""
    cost = goal.misroute_cost
    least = threshold_for_cost(cost) if cost else 0.0
    target = fit_threshold(sample, goal.precision) if goal.precision else None
    if target and not target.supported:
        threshold = max(least, target.threshold)
        sentence = (
            f"The {rows} cannot support a precision of {target.target:.1%}. The threshold is "
            f"{threshold:.3f}. At {target.threshold:.3f} they show at least "
            f"{target.precision_at_least:.1%}, at a coverage of {target.coverage:.1%}. "
            "Add labelled rows, or ask for less."
        )
        return ThresholdChoice(threshold, False, sentence)
    if target and target.threshold >= least:
        sentence = (
            f"Threshold {target.threshold:.3f}: the {rows} show a precision of at least "
            f"{target.target:.1%}, at a coverage of {target.coverage:.1%}."
        )
        return ThresholdChoice(target.threshold, True, sentence)
    if cost:
        sentence = f"Threshold {least:.3f}, since one wrong agent is worth {cost:g} fallbacks."
        return ThresholdChoice(least, True, sentence)
    return ThresholdChoice(DEFAULT_THRESHOLD, True, "")


def threshold_for_cost(misroute_cost: float) -> float:
    """Chow's rule: deciding pays once the chance of being wrong, times the cost, is under 1."""
    return max(1 - 1 / misroute_cost, _MIN_THRESHOLD)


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
