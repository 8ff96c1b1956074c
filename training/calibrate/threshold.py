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
class ThresholdChoice:
    threshold: float
    supported: bool  # if not, the sentence is a warning
    sentence: str  # empty where the goal asks for nothing


def choose_threshold(goal: Goal, sample: WeightedSample, rows: str) -> ThresholdChoice:
    """Take the higher of what the goal's two parts need. `rows` names the sample for the user."""
    cost = goal.misroute_cost
    least = threshold_for_cost(cost) if cost else 0.0
    if goal.precision:
        choice = fit_threshold(sample, goal.precision, rows, least)
        if choice.threshold > least or not choice.supported:
            return choice
    if cost:
        sentence = f"Threshold {least:.3f}, since one wrong agent is worth {cost:g} fallbacks."
        return ThresholdChoice(least, True, sentence)
    return ThresholdChoice(DEFAULT_THRESHOLD, True, "")


def threshold_for_cost(misroute_cost: float) -> float:
    """Chow's rule: deciding pays once the chance of being wrong, times the cost, is under 1."""
    return max(1 - 1 / misroute_cost, _MIN_THRESHOLD)


def fit_threshold(
    sample: WeightedSample, target: float, rows: str = "rows", least: float = 0
) -> ThresholdChoice:
    """Find the lowest threshold whose precision reaches `target`, by its Wilson lower bound.

    If there is none, the one with the highest bound, and never one below the default or `least`.
    """
    order = np.argsort(-sample.confidence, kind="stable")
    confidence, weight = sample.confidence[order], sample.weight[order]
    last_of_ties = np.diff(confidence, append=-1) < 0
    routed = weight.cumsum()[last_of_ties]
    precision = (weight * sample.correct[order]).cumsum()[last_of_ties] / routed
    bound = wilson_low(precision, routed, ONE_SIDED)
    confidence = confidence[last_of_ties]
    if supported := bool((bound >= target).any()):
        threshold = float(max(confidence[bound >= target][-1], least, _MIN_THRESHOLD))
    else:
        # A calibrated confidence of `target` is the best guide left.
        best = confidence[bound.argmax()] if len(bound) else 0
        threshold = float(max(best, target, least, DEFAULT_THRESHOLD))
    index = np.searchsorted(-confidence, -threshold, side="right") - 1
    coverage, shown = (routed[index] / routed[-1], bound[index]) if index >= 0 else (0.0, 0.0)
    if supported:
        sentence = (
            f"Threshold {threshold:.3f}: the {rows} show a precision of at least {target:.1%}, "
            f"at a coverage of {coverage:.1%}."
        )
    else:
        sentence = (
            f"The {rows} cannot support a precision of {target:.1%}. The threshold is "
            f"{threshold:.3f}, where they show at least {shown:.1%}, at a coverage of "
            f"{coverage:.1%}. Add labelled rows, or ask for less."
        )
    return ThresholdChoice(threshold, supported, sentence)
