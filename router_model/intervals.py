"""How far a figure that was measured on some rows may lie from the truth."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

TWO_SIDED = 1.96  # for 95%
ONE_SIDED = 1.645

Interval = tuple[float, float]


def wilson_low(share: Any, count: Any, z: float) -> Any:
    """Return the lower end of the Wilson interval, for numbers or arrays."""
    spread = z * np.sqrt(np.maximum(share * (1 - share), 0) / count + z**2 / (4 * count**2))
    return (share + z**2 / (2 * count) - spread) / (1 + z**2 / count)


def wilson(share: float, count: int) -> Interval:
    low, high = wilson_low(share, count, TWO_SIDED), 1 - wilson_low(1 - share, count, TWO_SIDED)
    return max(0.0, float(low)), min(1.0, float(high))


def mean_interval(differences: Sequence[float]) -> Interval:
    """Return the interval for the mean of paired differences, most of which may be 0."""
    # The spread is taken around 0, so that a few changes in one direction are not a certainty.
    middle = sum(differences) / len(differences)
    spread = TWO_SIDED * math.hypot(*differences) / len(differences)
    return middle - spread, middle + spread


def paired_difference(gained: int, lost: int, count: int) -> Interval:
    """Return the Agresti-Min interval for the difference of two models on the same rows."""
    gains, losses, rows = gained + 0.5, lost + 0.5, count + 2
    spread = TWO_SIDED * math.sqrt(gains + losses - (gains - losses) ** 2 / rows) / rows
    middle = (gains - losses) / rows
    return max(-1.0, middle - spread), min(1.0, middle + spread)
