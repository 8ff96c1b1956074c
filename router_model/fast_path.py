"""Answering an easy request from its words alone, without the encoder."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from router_model.arrays import Floats
from router_model.calibration import NO_AGENT_COSINE, OWN_WORD
from router_model.head import Head
from router_model.text import is_terse

MAX_CHARACTERS = 240

_NOVELTY_COST = 12.0
_STEEPER = 1.25  # the fit is to all requests, and those that pass as easy are safer than they
_SHARPNESS = 6.0  # of the lexicon's scores, in ranking the other agents
_IN_SCOPE = 0.5  # of what doubt is left


@dataclass(frozen=True)
class FastPath:
    """It predicts the confidence that the full model would give, so both are on one scale."""

    bias: float
    score_weight: float  # of the lexicon's best score
    lead_weight: float  # of its lead over the second
    ceiling: float  # the full model's highest confidence
    floor: float  # a request is easy from this ease on
    barred: tuple[int, ...] = ()  # agents whose words can mislead

    def logit(self, score: Any, lead: Any) -> Any:
        return self.bias + self.score_weight * score + self.lead_weight * lead

    def confidence(self, logit: float) -> float:
        return self.ceiling * (1 + math.tanh(_STEEPER * logit / 2)) / 2

    def chances(self, text: str, wording: Floats, novelty: float) -> Floats | None:
        """None unless the request is easy."""
        first, score, lead = standing(wording)
        logit = self.logit(score, lead)
        if ease(logit, novelty) < self.floor or first in self.barred:
            return None
        if score - lead > OWN_WORD and is_terse(text):  # perhaps a toss-up, as in "sales report"
            return None
        confidence = self.confidence(logit)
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


def ease(logit: Any, novelty: Any) -> Any:
    """Off-topic text may hold an agent's words, but seldom only in pairs that the logs have too."""
    return logit - _NOVELTY_COST * novelty


def standing(wording: Floats) -> tuple[int, float, float]:
    """The first agent, its score, and its lead."""
    second, best = np.partition(wording, -2)[-2:].tolist()
    return int(wording.argmax()), best, best - second
