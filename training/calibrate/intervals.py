"""How far a difference between two models on the same rows may lie from the truth."""

import math
from collections.abc import Sequence

from router_model.intervals import TWO_SIDED, Interval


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
