"""The fast path of bundle format 3."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from router_model.bundle.legacy.calibration import KEYWORD_SCORE, Calibration, is_terse
from router_model.model.arrays import Floats
from router_model.model.classifier import FastPath

# Off-topic text that misleads the student may hold an agent's words, but seldom many, and seldom
# only in pairs that the logs have too. Each unit of anomaly multiplies 1 - confidence by e.
_TYPICAL_SCORE = 1.5  # the lexicon's, for a request in the logs' usual words
_SHORTFALL_COST = 4.0
_OOV_COST = 6.0
_MAX_ANOMALY = 3.0  # few odder requests prove easy, so the student's time is saved


@dataclass(frozen=True)
class StudentFastPath(FastPath):
    """The student predicts the encoder's similarity, so one calibration serves both."""

    def probabilities(
        self,
        text: str,
        ask_student: Callable[[], Floats] | None,
        lexical: Floats,
        oov_rate: float,
        calibration: Calibration,
    ) -> Floats | None:
        """Return None unless both the student and the lexicon, whose errors differ, are sure."""
        if ask_student is None:
            return None
        first, score, lead = top_with_margin(lexical)
        anomaly = _OOV_COST * oov_rate + _SHORTFALL_COST * max(_TYPICAL_SCORE - score, 0)
        if anomaly > _MAX_ANOMALY or first in self.excluded or is_tie(text, score - lead):
            return None
        similarity = ask_student()
        in_scope = float(calibration.in_scope(float(similarity[first])))
        if first != similarity.argmax() or in_scope < self.min_confidence:
            return None
        if added := len(lexical) - len(similarity):  # agents that joined after training
            similarity = np.pad(similarity, (0, added))
        shares = calibration.given_in_scope(similarity, lexical)
        share, highest = float(shares[first]), calibration.max_confidence(len(similarity))
        confidence = highest - (highest - in_scope * share) * math.exp(anomaly)
        return shares * (confidence / share) if confidence >= self.min_confidence else None

    def capped(self, probabilities: Floats, calibration: Calibration) -> Floats:
        """Keep the encoder's confidence in a request that was not easy under `min_confidence`.

        However sure the encoder is of it, such a request goes wrong more often than an easy one.
        """
        first = int(probabilities.argmax())
        confidence = float(probabilities[first])
        gap = calibration.max_confidence(len(probabilities)) - confidence
        most = self.min_confidence - gap / 2
        if confidence <= most or first in self.excluded:
            return probabilities
        return probabilities * (most / confidence)


def top_with_margin(lexical: Floats) -> tuple[int, float, float]:
    """Return the lexicon's first agent, its score, and its lead."""
    second, best = np.partition(lexical, -2)[-2:].tolist()
    return int(lexical.argmax()), best, best - second


def is_tie(text: str, second_score: float) -> bool:
    """Tell whether a terse text holds keywords of two agents, as "sales report" does."""
    return second_score > KEYWORD_SCORE and is_terse(text)
