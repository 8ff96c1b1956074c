"""Fitting a model's confidence to a random sample of traffic. It needs only numpy."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from router_model.bundle.contents import DriftBaseline
from router_model.model.arrays import Floats, Integers, logit
from router_model.model.model import Model
from router_model.model.traffic import Scaling, TrafficCalibration
from router_model.routing.router import agent_prior
from router_model.schema.identity import fingerprint
from training.calibrate.threshold import WeightedSample
from training.data.rows import Row

MIN_SAMPLE = 30  # rows; with fewer, a fit would add more error than it takes away

_NO_AGENT = -1
# A Gaussian prior around "no change", as the standard deviations of slope and intercept.
_PRIOR_SPREAD = np.array([0.5, 2.0])
_MIN_SLOPE = 0.05  # so that a surer answer stays the surer one
_NEWTON_STEPS = 50


@dataclass(frozen=True)
class Answers:
    """What a model says of some rows before any fit to traffic, and their true agents."""

    probabilities: Floats  # by row and agent
    agents: Integers
    fingerprints: Integers

    def __len__(self) -> int:
        return len(self.agents)

    def __getitem__(self, rows: slice | Integers) -> "Answers":
        return Answers(self.probabilities[rows], self.agents[rows], self.fingerprints[rows])

    def scored(self, traffic: TrafficCalibration | None) -> WeightedSample:
        """Return each row's confidence under this calibration, and whether it is right."""
        rows = map(traffic.applied, self.probabilities) if traffic else self.probabilities
        confidence = np.array([row.max() for row in rows])
        correct = self.probabilities.argmax(axis=1) == self.agents
        return WeightedSample(confidence, correct.astype(float), np.ones(len(self)))


def answers_of(model: Model, names: Sequence[str], rows: Sequence[Row]) -> Answers:
    """A row whose label is none of `names` counts as out of scope: no candidate can be right."""
    unfitted, index = replace(model, traffic=None), {name: at for at, name in enumerate(names)}
    predictions = (
        unfitted.predict(
            row.turns, agent_prior(row.current_agent, names, row.turns), row.context_values
        )
        for row in rows
    )
    return Answers(
        np.array([prediction.probabilities for prediction in predictions], float),
        np.array([index.get(row.agent, _NO_AGENT) for row in rows]),
        np.array([fingerprint(row.turns) for row in rows], np.int64),
    )


def fit_traffic(answers: Answers) -> TrafficCalibration:
    total, in_scope = answers.probabilities.sum(axis=1), answers.agents != _NO_AGENT
    readable = total > 0  # the other rows keep a confidence of 0 whatever is fitted
    ranked = answers[np.flatnonzero(readable & in_scope)]
    share = ranked.probabilities.max(axis=1) / ranked.probabilities.sum(axis=1)
    return TrafficCalibration(
        in_scope=_fit_scaling(total[readable], in_scope[readable]),
        first_agent=_fit_scaling(share, ranked.probabilities.argmax(axis=1) == ranked.agents),
        out_of_scope_share=1 - float(in_scope.mean()),
        fingerprints=tuple(answers.fingerprints.tolist()),
    )


def drift_baseline_of(sample: WeightedSample, threshold: float, share: float) -> DriftBaseline:
    """`share` is the part of the sample that is out of scope. The sample must have rows."""
    return DriftBaseline(
        confidence=float(np.average(sample.confidence, weights=sample.weight)),
        coverage=float(np.average(sample.confidence >= threshold, weights=sample.weight)),
        out_of_scope=share,
    )


def _fit_scaling(probabilities: Floats, outcomes: Floats) -> Scaling:
    """Logistic regression on the logit. A slope under the least is held there."""
    features = np.array([(logit(float(one)), 1.0) for one in probabilities]).reshape(-1, 2)
    weights = _by_newton(features, outcomes, np.zeros(2), free=slice(None))
    if weights[0] < _MIN_SLOPE:
        weights = _by_newton(features, outcomes, np.array([_MIN_SLOPE, 0.0]), free=slice(1, None))
    return Scaling(*weights.tolist())


def _by_newton(features: Floats, outcomes: Floats, weights: Floats, free: slice) -> Floats:
    """Start near 0, where the curvature is at its greatest, so that no step overshoots."""
    unchanged, precision = np.array([1.0, 0.0]), np.diag(_PRIOR_SPREAD**-2)
    for _ in range(_NEWTON_STEPS):
        predicted = (1 + np.tanh(features @ weights / 2)) / 2
        gradient = features.T @ (predicted - outcomes) + precision @ (weights - unchanged)
        hessian = (features.T * predicted * (1 - predicted)) @ features + precision
        weights[free] -= np.linalg.solve(hessian[free, free], gradient[free])
    return weights
