"""From scores to chances. `training.calibration` fits the numbers."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from router_model.arrays import Floats


@dataclass(frozen=True)
class Evidence:
    """What the model saw in one text."""

    text: str  # as the encoder got it
    embedding: Floats
    closeness: Floats  # by agent
    wording: Floats  # by agent, from the lexicon
    follow_up: float  # the cosine to follow-ups
    legibility: float
    has_letters: bool


@dataclass(frozen=True)
class Calibration:
    """A confidence is the chance that some agent fits, times the chance that it is this one.

    The two are kept apart because a softmax alone always finds a winner, however far off it is.
    """

    scope_midpoint: float  # the closeness at which a request is as likely out of scope as in
    scope_slope: float
    closeness_weight: float
    wording_weight: float
    slip: float  # the chance that even the clearest request belongs to another agent
    follow_bias: float
    follow_slope: float
    loyalty: float  # how much a turn that several agents fit favours the one so far

    def in_scope(self, best_closeness: Any) -> Any:
        return _sigmoid(self.scope_slope * (best_closeness - self.scope_midpoint))

    def shares(self, closeness: Floats, wording: Floats) -> Floats:
        """Which agent, given that one fits. Takes one row of scores or many."""
        logits = self.closeness_weight * closeness + self.wording_weight * wording
        odds = np.exp(logits - logits.max(axis=-1, keepdims=True), dtype=np.float64)
        softmax = odds / odds.sum(axis=-1, keepdims=True)
        shares: Floats = (1 - self.slip) * softmax + self.slip / odds.shape[-1]
        return shares

    def chances(self, evidence: Evidence) -> Floats:
        """For each agent, the chance that it is right. The rest of 1 belongs to no agent."""
        in_scope = float(self.in_scope(evidence.closeness.max())) * evidence.legibility
        return in_scope * self.shares(evidence.closeness, evidence.wording)

    def follows(self, evidence: Evidence) -> float:
        """The chance that a turn carries on the conversation and names no subject of its own."""
        if not evidence.has_letters:
            return 1.0  # a thumbs-up, or a number that the assistant asked for
        own_subject = max(float(evidence.closeness.max()), NO_AGENT_COSINE)
        lead = evidence.follow_up - own_subject
        return float(_sigmoid(self.follow_bias + self.follow_slope * lead)) * evidence.legibility


# In training, "no agent" competes with this fixed score, which pushes off-topic text below it.
NO_AGENT_COSINE = 0.4


def _sigmoid(logit: Any) -> Any:
    return (1 + np.tanh(np.float64(0.5) * logit)) / 2
