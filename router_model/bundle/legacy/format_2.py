"""The fast path of bundle format 2, which has no student and goes by the lexicon alone."""

import math
from dataclasses import dataclass

import numpy as np

from router_model.model.arrays import Floats
from router_model.model.fast_path import FastPath, is_toss_up, standing

_NOVELTY_COST = 12.0
_STEEPER = 1.25  # the fit is to all requests, and those that pass as easy are safer than they
_SHARPNESS = 6.0  # of the lexicon's scores, in ranking the other agents
_IN_SCOPE = 0.5  # of what doubt is left


@dataclass(frozen=True, kw_only=True)
class WordPath(FastPath):
    """A logistic regression that predicts the full model's confidence."""

    bias: float
    score_weight: float  # of the lexicon's best score
    lead_weight: float  # of its lead over the second
    ceiling: float  # the full model's highest confidence

    def chances(
        self, text: str, ask_student: object, wording: Floats, novelty: float, calibration: object
    ) -> Floats | None:
        """None unless the request is easy."""
        first, score, lead = standing(wording)
        logit = self.bias + self.score_weight * score + self.lead_weight * lead
        is_hard = logit - _NOVELTY_COST * novelty < self.floor or first in self.barred
        if is_hard or is_toss_up(text, score - lead):
            return None
        confidence = self.ceiling * (1 + math.tanh(_STEEPER * logit / 2)) / 2
        chances: Floats = np.exp(_SHARPNESS * (wording - (score - lead)))
        chances[first] = 0
        chances *= _IN_SCOPE * (1 - confidence) / chances.sum()
        chances[first] = confidence
        return chances

    def tempered(self, chances: Floats, calibration: object) -> Floats:
        return chances
