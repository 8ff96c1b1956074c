"""The threshold that keeps a promise of precision."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from router_model.model.arrays import Floats
from router_model.model.calibration import Calibration, Evidence
from router_model.rules.policy import DEFAULT_THRESHOLD
from training.calibrate.confidence import standing_alone
from training.calibrate.folds import Case
from training.calibrate.intervals import ONE_SIDED, wilson_low
from training.calibrate.out_of_scope import strangers_of

# Real off-topic requests get a little more confidence than the easiest stand-ins for them, so a
# threshold near 0 would refuse the stand-ins and let the real ones through.
_MIN_THRESHOLD = 0.1


@dataclass(frozen=True)
class Traffic:
    """Held-out rows and out-of-scope stand-ins, weighted as rows of the expected traffic."""

    confidence: Floats
    right: Floats
    weight: Floats


@dataclass(frozen=True)
class Promise:
    target: float
    supported: bool
    threshold: float
    coverage: float
    precision_at_least: float


def expected_traffic(
    cases: Sequence[Case], off_topic: Sequence[Evidence], calibration: Calibration, share: float
) -> Traffic:
    chances = [(case.chances(calibration), case.agent) for case in cases if case.agent is not None]
    rows = [(found.max(), found.argmax() == agent, 1.0) for found, agent in chances]
    outside = len(rows) * share / (1 - share)
    for evidence, weight in strangers_of(standing_alone(cases), off_topic) if outside else ():
        rows.append((calibration.chances(evidence).max(), False, weight * outside))
    return Traffic(*np.array(rows, dtype=float).reshape(-1, 3).T)


def promise_of(traffic: Traffic, target: float) -> Promise:
    """The lowest threshold whose precision is at least `target`, by its Wilson lower bound.

    If there is none, the one with the highest bound, and never one below the default.
    """
    if not len(traffic.confidence):
        return Promise(target, False, max(target, DEFAULT_THRESHOLD), 0.0, 0.0)
    order = np.argsort(-traffic.confidence, kind="stable")
    confidence, weight = traffic.confidence[order], traffic.weight[order]
    last_of_ties = np.append(confidence[1:] < confidence[:-1], True)
    routed = weight.cumsum()[last_of_ties]
    precision = (weight * traffic.right[order]).cumsum()[last_of_ties] / routed
    bound = wilson_low(precision, routed, ONE_SIDED)
    confidence = confidence[last_of_ties]
    enough = np.flatnonzero(bound >= target)
    if len(enough):
        threshold = max(confidence[enough[-1]], _MIN_THRESHOLD)
    else:
        # A calibrated confidence of `target` is the best guide left.
        threshold = max(confidence[bound.argmax()], target, DEFAULT_THRESHOLD)
    at = np.searchsorted(-confidence, -threshold, side="right") - 1
    coverage, least = (routed[at] / routed[-1], bound[at]) if at >= 0 else (0.0, 0.0)
    return Promise(target, bool(len(enough)), float(threshold), float(coverage), float(least))
