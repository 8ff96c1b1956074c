"""From scores to probabilities, in bundle formats 1 to 3."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from router_model.model.arrays import Floats
from router_model.text.normalisation import UNSPACED, words

_TIE_EXPONENT = 8  # a power, so that only a runner-up that is surely in scope can make a tie
KEYWORD_SCORE = 0.4  # the lexicon's score for a text that holds a word typical of the agent
_UNSPACED = re.compile(f"[{UNSPACED}]")
_NEAR_TIE = 1 - 1e-6  # keeps the order of the two


@dataclass(frozen=True)
class TextScores:
    """The uncalibrated scores of one text."""

    text: str  # as the encoder got it
    similarity: Floats  # by agent
    lexical: Floats  # by agent, from the lexicon
    follow_up_lead: float
    script_coverage: float
    has_letters: bool


@dataclass(frozen=True)
class Calibration:
    """A confidence is P(some agent fits) times P(it is this agent, given that one fits).

    The two are kept apart because a softmax alone always finds a winner, however far off it is.
    """

    scope_midpoint: float  # the similarity at which a request is as likely out of scope as in
    scope_slope: float
    similarity_weight: float
    lexical_weight: float
    label_noise: float  # the probability that even the clearest request belongs to another agent
    follow_bias: float
    follow_slope: float
    stickiness: float  # how much a turn that several agents fit favours the one so far
    tie_rate: float  # the probability of a tie when the runner-up clearly fits as well

    def in_scope(self, best_similarity: Any) -> Any:
        return _sigmoid(self.scope_slope * (best_similarity - self.scope_midpoint))

    def given_in_scope(self, similarity: Floats, lexical: Floats, *, terse: bool = False) -> Floats:
        """Return each agent's probability, given that one fits, for one row of scores or many."""
        logits = self.similarity_weight * similarity + self.lexical_weight * lexical
        odds = np.exp(logits - logits.max(axis=-1, keepdims=True), dtype=np.float64)
        softmax = odds / odds.sum(axis=-1, keepdims=True)
        if self.tie_rate:
            self._even_out_ties(softmax, similarity, lexical, terse)
        smoothed: Floats = (1 - self.label_noise) * softmax + self.label_noise / odds.shape[-1]
        return smoothed

    def _even_out_ties(
        self, softmax: Floats, similarity: Floats, lexical: Floats, terse: bool
    ) -> None:
        """A softmax sees only the lead, which says little once both agents are near enough.

        In a few bare words of which each agent has one, nothing is there to part them.
        """
        rows = (np.arange(len(softmax)),) if softmax.ndim > 1 else ()  # one row stays in scalars
        second, first = ((*rows, agents) for agents in softmax.argpartition(-2)[..., -2:].T)
        fits_too = self.in_scope(similarity[second]) ** _TIE_EXPONENT
        tie = self.tie_rate * fits_too
        if terse:
            named_too = (fits_too > 0.5) & (lexical[second] > KEYWORD_SCORE)
            tie = np.where(named_too, _NEAR_TIE, tie)
        moved = tie * (softmax[first] - softmax[second]) / 2
        softmax[first] -= moved
        softmax[second] += moved

    def probabilities(self, scores: TextScores) -> Floats:
        """Return each agent's probability of being right. The rest of 1 belongs to no agent."""
        in_scope = scores.script_coverage * float(self.in_scope(scores.similarity.max()))
        terse = is_terse(scores.text)
        return in_scope * self.given_in_scope(scores.similarity, scores.lexical, terse=terse)

    def max_confidence(self, agent_count: int) -> float:
        """Return the confidence in the clearest request."""
        return 1 - self.label_noise + self.label_noise / agent_count

    def follow_up_probability(self, scores: TextScores) -> float:
        """Return the probability that a turn goes on with the subject of the turns before it."""
        if not scores.has_letters:
            return 1.0  # a thumbs-up, or a number that the assistant asked for
        lead = scores.follow_up_lead
        return float(_sigmoid(self.follow_bias + self.follow_slope * lead)) * scores.script_coverage


def is_terse(text: str) -> bool:
    """Tell whether a text has at most three words. Two unspaced characters count as one."""
    return 0 < len(text) <= 40 and len(words(text)) - len(_UNSPACED.findall(text)) / 2 <= 3


def _sigmoid(logit: Any) -> Any:
    return (1 + np.tanh(np.float64(0.5) * logit)) / 2
