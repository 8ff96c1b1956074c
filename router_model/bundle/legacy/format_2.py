"""The fast path of bundle format 2, which has no student and goes by the lexicon alone."""

import math
from dataclasses import dataclass

import numpy as np

from router_model.bundle.legacy.fast_path import StudentFastPath, is_tie, top_with_margin
from router_model.model.arrays import Floats

_OOV_COST = 12.0
_STEEPER = 1.25  # the fit is to all requests, and those that pass as easy are safer than they
_SHARPNESS = 6.0  # of the lexicon's scores, in ranking the other agents
_IN_SCOPE = 0.5  # of what doubt is left


@dataclass(frozen=True, kw_only=True)
class LexicalFastPath(StudentFastPath):
    """A logistic regression that predicts the full model's confidence."""

    bias: float
    score_weight: float  # of the lexicon's best score
    lead_weight: float  # of its lead over the second
    ceiling: float  # the full model's highest confidence

    def probabilities(
        self, text: str, ask_student: object, lexical: Floats, oov_rate: float, calibration: object
    ) -> Floats | None:
        """Return None unless the request is easy."""
        first, score, lead = top_with_margin(lexical)
        logit = self.bias + self.score_weight * score + self.lead_weight * lead
        is_hard = logit - _OOV_COST * oov_rate < self.min_confidence or first in self.excluded
        if is_hard or is_tie(text, score - lead):
            return None
        confidence = self.ceiling * (1 + math.tanh(_STEEPER * logit / 2)) / 2
        probabilities: Floats = np.exp(_SHARPNESS * (lexical - (score - lead)))
        probabilities[first] = 0
        probabilities *= _IN_SCOPE * (1 - confidence) / probabilities.sum()
        probabilities[first] = confidence
        return probabilities

    def capped(self, probabilities: Floats, calibration: object) -> Floats:
        return probabilities
