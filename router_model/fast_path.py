"""Answering an easy request from its words alone, without the encoder."""

import math
from dataclasses import dataclass, replace

import numpy as np

from router_model.arrays import Floats
from router_model.calibration import NO_AGENT_COSINE
from router_model.head import Head

MAX_CHARACTERS = 240

_SHARPNESS = 6.0  # of the lexicon's scores, in ranking the other agents
_IN_SCOPE = 0.5  # of what doubt is left


@dataclass(frozen=True)
class FastPath:
    """It predicts the confidence that the full model would give, so both are on one scale."""

    bias: float
    score_weight: float  # of the lexicon's best score
    lead_weight: float  # of its lead over the second
    ceiling: float  # the full model's highest confidence
    floor: float  # a request is easy from this confidence on
    barred: tuple[int, ...] = ()  # agents whose words can mislead

    def confidence(self, score: float, lead: float) -> float:
        logit = self.bias + self.score_weight * score + self.lead_weight * lead
        return self.ceiling * (1 + math.tanh(logit / 2)) / 2

    def chances(self, wording: Floats) -> Floats | None:
        """None unless the request is easy."""
        first, score, lead = standing(wording)
        confidence = self.confidence(score, lead)
        if confidence < self.floor or first in self.barred:
            return None
        chances: Floats = np.exp(_SHARPNESS * (wording - (score - lead)))
        chances[first] = 0
        chances *= _IN_SCOPE * (1 - confidence) / chances.sum()
        chances[first] = confidence
        return chances

    def wary_of(self, vectors: Floats, head: Head) -> "FastPath":
        """`vectors` describe agents whose words the lexicon hardly knows.

        Their requests would pass for those of the nearest agents that it does know.
        """
        near = np.flatnonzero((head.centres @ vectors.T > NO_AGENT_COSINE).any(axis=1))
        return replace(self, barred=tuple(sorted({*self.barred, *near.tolist()})))


def standing(wording: Floats) -> tuple[int, float, float]:
    """The first agent, its score, and its lead."""
    second, best = np.partition(wording, -2)[-2:].tolist()
    return int(wording.argmax()), best, best - second
