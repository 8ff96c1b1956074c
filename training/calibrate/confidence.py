"""Fitting the few numbers of a `Calibration`, by likelihood on held-out rows.

Each starts from a prior that suited many public sets. A handful of rows moves it little, and a few
hundred decide it.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize

from router_model.model.arrays import Floats
from router_model.model.calibration import Calibration, Scores
from training.calibrate.folds import Cases, HeldOutRow, out_of_scope_sample
from training.options import DEFAULT_OUT_OF_SCOPE_SHARE

PRIOR = Calibration(
    scope_midpoint=0.52,
    scope_slope=18.0,
    similarity_weight=20.0,
    lexical_weight=4.0,
    label_noise=0.02,
    follow_bias=0.0,
    follow_slope=12.0,
    stickiness=3.0,
    tie_rate=0.2,
)

# How far each number plausibly lies from its prior: by a distance, or else by a factor.
_DISTANCES = {"scope_midpoint": 0.08, "follow_bias": 1.5}
_FACTORS = {
    "scope_slope": 1.3,
    "similarity_weight": 1.4,
    "lexical_weight": 2.0,
    "label_noise": 2.0,
    "follow_slope": 1.8,
    "stickiness": 4.0,
    "tie_rate": 2.0,
}
_LOWEST_MIDPOINT = 0.42
_CLEARANCE = 0.05
_RATES = ("label_noise", "tie_rate")
_MAX_RATE = 0.9
_MIN_SHARE = 0.001  # even where none is expected, gibberish must not be answered with confidence
_MAX_CONVERSATIONS = 1000
_UNSEEN_WORDS = 0.15  # this share of traffic is taken to have no word in common with the logs
_TINY = 1e-6


def calibrate(cases: Cases, off_topic: Sequence[Scores], share: float) -> Calibration:
    """`share` is the part of the traffic that is expected to be out of scope."""
    alone = context_free(cases)
    calibration = _fit_shares(_fit_scope(alone, off_topic), alone)
    # The fit assumes the default share. Another one multiplies the odds of being out of scope.
    shift = _log_odds(max(share, _MIN_SHARE)) - _log_odds(DEFAULT_OUT_OF_SCOPE_SHARE)
    midpoint = calibration.scope_midpoint + shift / calibration.scope_slope
    calibration = replace(calibration, scope_midpoint=midpoint)
    conversations = [case for case in cases if len(case.row.turns) > 1 and case.agent is not None]
    return _fit_conversations(calibration, conversations[:_MAX_CONVERSATIONS])


def context_free(cases: Cases) -> list[HeldOutRow]:
    """Return the cases that are decided by their last message."""
    follows_up = PRIOR.follow_up_probability
    return [case for case in cases if len(case.row.turns) == 1 or follows_up(case.scores) < 0.1]


def _fit_scope(cases: Cases, off_topic: Sequence[Scores]) -> Calibration:
    inside = np.array([case.scores.similarity.max() for case in cases if case.agent is not None])
    if not len(inside):
        return _scope_without_rows(off_topic)
    outliers = out_of_scope_sample(cases, off_topic)
    outside = np.array([scores.similarity.max() for scores, _ in outliers])
    weights = np.array([weight for _, weight in outliers]) * len(inside)
    weights *= math.exp(_log_odds(DEFAULT_OUT_OF_SCOPE_SHARE))

    def loss(calibration: Calibration) -> float:
        refused = np.log(1 - calibration.in_scope(outside) + _TINY)
        return float(-np.log(calibration.in_scope(inside) + _TINY).sum() - weights @ refused)

    return _map_estimate(PRIOR, ("scope_midpoint", "scope_slope"), loss)


def _scope_without_rows(off_topic: Sequence[Scores]) -> Calibration:
    """Scope begins where off-topic texts end, which with few agents is well below the prior."""
    if not off_topic:
        return PRIOR
    end = float(np.quantile([scores.similarity.max() for scores in off_topic], 0.97))
    midpoint = min(PRIOR.scope_midpoint, max(_LOWEST_MIDPOINT, end + _CLEARANCE))
    return replace(PRIOR, scope_midpoint=midpoint)


def _fit_shares(start: Calibration, cases: Cases) -> Calibration:
    known = [case for case in cases if case.agent is not None]
    if not known:
        return start
    similarity = np.array([case.scores.similarity for case in known])
    lexical = np.array([case.scores.lexical for case in known])
    labels = np.arange(len(known)), np.array([case.agent for case in known])
    # What scope already doubts has little confidence left to share out, rightly or wrongly.
    weights = start.in_scope(similarity.max(axis=1))

    def loss(calibration: Calibration) -> float:
        seen = np.log(calibration.given_in_scope(similarity, lexical)[labels])
        unseen = np.log(calibration.given_in_scope(similarity, np.zeros_like(lexical))[labels])
        return float(-weights @ ((1 - _UNSEEN_WORDS) * seen + _UNSEEN_WORDS * unseen))

    return _map_estimate(start, ("similarity_weight", "lexical_weight", *_RATES), loss)


def _fit_conversations(start: Calibration, cases: Cases) -> Calibration:
    def loss(calibration: Calibration) -> float:
        return -sum(math.log(case.probabilities(calibration)[case.agent] + _TINY) for case in cases)

    names = ("follow_bias", "follow_slope", "stickiness")
    return _map_estimate(start, names, loss) if cases else start


def _map_estimate(
    start: Calibration, names: Sequence[str], loss: Callable[[Calibration], float]
) -> Calibration:
    def moved(steps: Floats) -> Calibration:
        values = {
            name: getattr(start, name) + step * _DISTANCES[name]
            if name in _DISTANCES
            else getattr(start, name) * _FACTORS[name] ** step
            for name, step in zip(names, steps.tolist(), strict=True)
        }
        capped = {name: min(values[name], _MAX_RATE) for name in _RATES if name in values}
        return replace(start, **values | capped)

    # No gradients: how far back a conversation is read changes in jumps.
    simplex = np.vstack([np.zeros(len(names)), np.eye(len(names))])
    best = minimize(
        lambda steps: loss(moved(steps)) + steps @ steps / 2,
        simplex[0],
        method="Nelder-Mead",
        options={"initial_simplex": simplex, "xatol": 0.02, "fatol": 0.05},
    )
    return moved(best.x)


def _log_odds(probability: float) -> float:
    return math.log(probability / (1 - probability))
