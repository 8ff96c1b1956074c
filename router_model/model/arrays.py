"""The kinds of array that the model is made of, and the arithmetic that its parts share."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]

_SUREST = 1e-6  # a probability is taken to be at least this far from 0 and from 1


def sigmoid(log_odds: float) -> float:
    return (1 + math.tanh(log_odds / 2)) / 2  # which cannot overflow


def logit(probability: float) -> float:
    clipped = min(max(probability, _SUREST), 1 - _SUREST)
    return math.log(clipped / (1 - clipped))


def softmax(logits: Floats) -> Floats:
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    shares: Floats = odds / odds.sum(axis=-1, keepdims=True)
    return shares


def l2_normalised(vectors: Floats) -> Floats:
    unit: Floats = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    return unit
