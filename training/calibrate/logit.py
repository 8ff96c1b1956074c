"""The one statistical model behind the confidence: a softmax over options with linear scores."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize

from router_model.model.arrays import Floats, softmax

_FLOOR = 1e-3  # of a row's likelihood, which bounds the pull of one wrong label


class Choice(NamedTuple):
    """One row, with an entry for each of its options."""

    features: Any
    outcomes: Any  # the probability of the row's label, if that option is the true one
    weight: float = 1.0
    offsets: Any = 0.0  # a part of the scores that is not fitted


def binary(features: Sequence[float], if_true: float, if_false: float, weight: float = 1) -> Choice:
    return Choice([features, [0.0] * len(features)], [if_true, if_false], weight)


def fit_logit(choices: Iterable[Choice], prior: Floats, spread: Floats, rows: float) -> Floats:
    """Return the likeliest weights under a Gaussian prior.

    The prior weighs as much as `rows` rows like these, and its deviation is at most `spread`.
    """
    if not (found := list(choices)):
        return prior
    shape = len(found), max(len(choice.outcomes) for choice in found)
    features, outcomes = np.zeros((*shape, len(prior))), np.zeros(shape)
    offsets, weights = np.full(shape, -np.inf), np.array([choice.weight for choice in found])
    for row, choice in enumerate(found):
        own = row, slice(len(choice.outcomes))
        features[own], outcomes[own], _, offsets[own] = choice
    shares = softmax(features @ prior + offsets)
    centred = features - np.einsum("nk,nkd->nd", shares, features)[:, None]
    scaled = (centred * np.sqrt(weights[:, None] * shares)[..., None]).reshape(-1, len(prior))
    information = scaled.T @ scaled / weights.sum()  # Fisher's, of one row
    precision = rows * information + np.diag(spread**-2.0)
    # In these units all directions are alike, so the search needs few steps.
    scale = np.linalg.inv(np.linalg.cholesky(precision + weights.sum() * information)).T

    def loss_and_gradient(steps: Floats) -> tuple[float, Floats]:
        moved = scale @ steps
        shares = softmax(features @ (prior + moved) + offsets)
        mean = (shares * outcomes).sum(axis=1, keepdims=True)
        pulls = weights[:, None] * shares * (outcomes - mean) / (mean + _FLOOR)
        loss = moved @ precision @ moved / 2 - weights @ np.log(mean[:, 0] + _FLOOR)
        return loss, scale.T @ (precision @ moved - np.einsum("nk,nkd->d", pulls, features))

    best = minimize(loss_and_gradient, np.zeros(len(prior)), jac=True, method="L-BFGS-B")
    fitted: Floats = prior + scale @ best.x
    return fitted
