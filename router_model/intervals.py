"""How far a share that was measured on some rows may lie from the truth."""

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
