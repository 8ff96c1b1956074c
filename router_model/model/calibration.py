"""From scores to chances. `training.calibrate` fits the numbers."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from router_model.model.arrays import Floats
from router_model.text.normalisation import is_terse

_CLEARLY = 8  # a power, so that only a runner-up that is surely in scope counts as a rival
OWN_WORD = 0.4  # the lexicon's score for a text that holds a word typical of the agent
_ALL_BUT_EVEN = 1 - 1e-6  # keeps the order of the two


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
    novelty: float = 0.0  # the share of its wording that the lexicon does not know
    guess: Floats | None = None  # the student's, at `closeness`. Only training asks for both.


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
    rivalry: float = 0.0  # the chance of a toss-up when the runner-up clearly fits as well

    def in_scope(self, best_closeness: Any) -> Any:
        return _sigmoid(self.scope_slope * (best_closeness - self.scope_midpoint))

    def shares(self, closeness: Floats, wording: Floats, *, terse: bool = False) -> Floats:
        """Which agent, given that one fits. Takes one row of scores or many."""
        logits = self.closeness_weight * closeness + self.wording_weight * wording
        odds = np.exp(logits - logits.max(axis=-1, keepdims=True), dtype=np.float64)
        softmax = odds / odds.sum(axis=-1, keepdims=True)
        if self.rivalry:
            self._even_out_rivals(softmax, closeness, wording, terse)
        shares: Floats = (1 - self.slip) * softmax + self.slip / odds.shape[-1]
        return shares

    def _even_out_rivals(
        self, softmax: Floats, closeness: Floats, wording: Floats, terse: bool
    ) -> None:
        """A softmax sees only the lead, which says little once both agents are near enough.

        In a few bare words of which each agent has one, nothing is there to part them.
        """
        rows = (np.arange(len(softmax)),) if softmax.ndim > 1 else ()  # one row stays in scalars
        second, first = ((*rows, agents) for agents in softmax.argpartition(-2)[..., -2:].T)
        fits_too = self.in_scope(closeness[second]) ** _CLEARLY
        toss_up = self.rivalry * fits_too
        if terse:
            named_too = (fits_too > 0.5) & (wording[second] > OWN_WORD)
            toss_up = np.where(named_too, _ALL_BUT_EVEN, toss_up)
        moved = toss_up * (softmax[first] - softmax[second]) / 2
        softmax[first] -= moved
        softmax[second] += moved

    def chances(self, evidence: Evidence) -> Floats:
        """For each agent, the chance that it is right. The rest of 1 belongs to no agent."""
        in_scope = evidence.legibility * float(self.in_scope(evidence.closeness.max()))
        terse = is_terse(evidence.text)
        return in_scope * self.shares(evidence.closeness, evidence.wording, terse=terse)

    def ceiling(self, agent_count: int) -> float:
        """The confidence in the clearest request."""
        return 1 - self.slip + self.slip / agent_count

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
