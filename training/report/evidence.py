"""A piece of advice, and the rows that it must be able to show."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from training.evaluate.outcomes import Outcome

Kind = Literal["weak_agent", "out_of_scope", "rule", "threshold", "precision"]

MIN_ROWS = 3

_STANDARD_ERRORS = 2.0


@dataclass(frozen=True)
class Advice:
    kind: Kind
    subject: str  # the agent, the rule or the threshold
    finding: str
    remedy: str
    rows: Sequence[Outcome]  # that bear it out
    against: Sequence[Outcome] = ()  # that following it would leave worse off


def beyond_chance(savings: Sequence[float]) -> bool:
    """Tell whether what a change saves, row by row, is more than luck would give."""
    return sum(savings) >= _STANDARD_ERRORS * math.hypot(*savings) > 0
