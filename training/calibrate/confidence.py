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
from router_model.model.calibration import Calibration, Evidence
from training.calibrate.folds import Case
from training.calibrate.out_of_scope import strangers_of
from training.options import DEFAULT_OUT_OF_SCOPE_SHARE

PRIOR = Calibration(
    scope_midpoint=0.52,
    scope_slope=18.0,
    closeness_weight=20.0,
    wording_weight=4.0,
    slip=0.02,
    follow_bias=0.0,
    follow_slope=12.0,
    loyalty=3.0,
    rivalry=0.2,
)

# How far each number plausibly lies from its prior: by a distance, or else by a factor.
_DISTANCES = {"scope_midpoint": 0.08, "follow_bias": 1.5}
_FACTORS = {
    "scope_slope": 1.3,
    "closeness_weight": 1.4,
    "wording_weight": 2.0,
    "slip": 2.0,
    "follow_slope": 1.8,
    "loyalty": 4.0,
    "rivalry": 2.0,
}
_LOWEST_MIDPOINT = 0.42
_CLEARANCE = 0.05
_MAX_CHANCE = 0.9
_MIN_SHARE = 0.001  # even where none is expected, gibberish must not be answered with confidence
_MAX_CONVERSATIONS = 1000
_UNWORDED = 0.15  # of traffic is taken to share no word with the logs, as in another language
_TINY = 1e-6


def calibrate(cases: Sequence[Case], off_topic: Sequence[Evidence], share: float) -> Calibration:
    """`share` is the part of the traffic that is expected to be out of scope."""
    alone = standing_alone(cases)
    calibration = _fit_shares(_fit_scope(alone, off_topic), alone)
    # The fit assumes the default share. Another one multiplies the odds of being out of scope.
    shift = _log_odds(max(share, _MIN_SHARE)) - _log_odds(DEFAULT_OUT_OF_SCOPE_SHARE)
    midpoint = calibration.scope_midpoint + shift / calibration.scope_slope
    calibration = replace(calibration, scope_midpoint=midpoint)
    talks = [case for case in cases if len(case.row.turns) > 1 and case.agent is not None]
    return _fit_conversations(calibration, talks[:_MAX_CONVERSATIONS])


def standing_alone(cases: Sequence[Case]) -> list[Case]:
    """The cases that are decided by their last message."""
    return [at for at in cases if len(at.row.turns) == 1 or PRIOR.follows(at.evidence) < 0.1]


def _fit_scope(cases: Sequence[Case], off_topic: Sequence[Evidence]) -> Calibration:
    inside = np.array([at.evidence.closeness.max() for at in cases if at.agent is not None])
    if not len(inside):
        return _scope_without_rows(off_topic)
    strangers = strangers_of(cases, off_topic)
    outside = np.array([evidence.closeness.max() for evidence, _ in strangers])
    weights = np.array([weight for _, weight in strangers]) * len(inside)
    weights *= math.exp(_log_odds(DEFAULT_OUT_OF_SCOPE_SHARE))

    def surprise(calibration: Calibration) -> float:
        refused = np.log(1 - calibration.in_scope(outside) + _TINY)
        return float(-np.log(calibration.in_scope(inside) + _TINY).sum() - weights @ refused)

    return _likeliest(PRIOR, ("scope_midpoint", "scope_slope"), surprise)


def _scope_without_rows(off_topic: Sequence[Evidence]) -> Calibration:
    """Scope begins where off-topic texts end, which with few agents is well below the prior."""
    if not off_topic:
        return PRIOR
    end = float(np.quantile([evidence.closeness.max() for evidence in off_topic], 0.97))
    midpoint = min(PRIOR.scope_midpoint, max(_LOWEST_MIDPOINT, end + _CLEARANCE))
    return replace(PRIOR, scope_midpoint=midpoint)


def _fit_shares(start: Calibration, cases: Sequence[Case]) -> Calibration:
    known = [case for case in cases if case.agent is not None]
    if not known:
        return start
    closeness = np.array([case.evidence.closeness for case in known])
    wording = np.array([case.evidence.wording for case in known])
    labels = np.arange(len(known)), np.array([case.agent for case in known])
    # What scope already doubts has little confidence left to share out, rightly or wrongly.
    weights = start.in_scope(closeness.max(axis=1))

    def surprise(calibration: Calibration) -> float:
        worded = np.log(calibration.shares(closeness, wording)[labels])
        unworded = np.log(calibration.shares(closeness, np.zeros_like(wording))[labels])
        return float(-weights @ ((1 - _UNWORDED) * worded + _UNWORDED * unworded))

    return _likeliest(start, ("closeness_weight", "wording_weight", "slip", "rivalry"), surprise)


def _fit_conversations(start: Calibration, cases: Sequence[Case]) -> Calibration:
    def surprise(calibration: Calibration) -> float:
        return -sum(math.log(case.chances(calibration)[case.agent] + _TINY) for case in cases)

    names = ("follow_bias", "follow_slope", "loyalty")
    return _likeliest(start, names, surprise) if cases else start


def _likeliest(
    start: Calibration, names: Sequence[str], surprise: Callable[[Calibration], float]
) -> Calibration:
    def moved(steps: Floats) -> Calibration:
        values = {
            name: getattr(start, name) + step * _DISTANCES[name]
            if name in _DISTANCES
            else getattr(start, name) * _FACTORS[name] ** step
            for name, step in zip(names, steps.tolist(), strict=True)
        }
        calibration = replace(start, **values)
        capped = {
            name: min(getattr(calibration, name), _MAX_CHANCE) for name in ("slip", "rivalry")
        }
        return replace(calibration, **capped)

    # No gradients: how far back a conversation is read changes in jumps.
    best = minimize(
        lambda steps: surprise(moved(steps)) + steps @ steps / 2,
        np.zeros(len(names)),
        method="Nelder-Mead",
        options={
            "initial_simplex": np.vstack([np.zeros(len(names)), np.eye(len(names))]),
            "xatol": 0.02,
            "fatol": 0.05,
        },
    )
    return moved(best.x)


def _log_odds(chance: float) -> float:
    return math.log(chance / (1 - chance))
