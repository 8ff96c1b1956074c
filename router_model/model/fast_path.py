"""Answering an easy request from a small student's guess, without the encoder."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from router_model.model.arrays import Floats
from router_model.model.calibration import NO_AGENT_COSINE, OWN_WORD, Calibration
from router_model.model.head import Head
from router_model.text.normalisation import is_terse

MAX_CHARACTERS = 240

# Off-topic text that misleads the student may hold an agent's words, but seldom many, and seldom
# only in pairs that the logs have too. Each unit of such oddity multiplies the doubt by e.
_TYPICAL_SCORE = 1.5  # the lexicon's, for a request in the logs' usual words
_SHORTFALL_COST = 4.0
_NOVELTY_COST = 6.0
_MAX_ODDITY = 3.0  # few odder requests prove easy, so the student's time is saved


@dataclass(frozen=True)
class FastPath:
    """The student guesses the encoder's closeness, so one calibration serves both."""

    floor: float  # the least confidence of an easy request
    barred: tuple[int, ...] = ()  # agents about which the student can be misled

    def chances(
        self,
        text: str,
        ask_student: Callable[[], Floats] | None,
        wording: Floats,
        novelty: float,
        calibration: Calibration,
    ) -> Floats | None:
        """None unless the student and the lexicon, which err in different ways, are both sure."""
        if ask_student is None:
            return None
        first, score, lead = standing(wording)
        oddity = _NOVELTY_COST * novelty + _SHORTFALL_COST * max(_TYPICAL_SCORE - score, 0)
        if oddity > _MAX_ODDITY or first in self.barred or is_toss_up(text, score - lead):
            return None
        guess = ask_student()
        if first != guess.argmax():
            return None
        if (in_scope := float(calibration.in_scope(float(guess[first])))) < self.floor:
            return None
        if added := len(wording) - len(guess):  # agents that joined after training
            guess = np.pad(guess, (0, added))
        shares, ceiling = calibration.shares(guess, wording), calibration.ceiling(len(guess))
        share = float(shares[first])
        confidence = ceiling - (ceiling - in_scope * share) * math.exp(oddity)
        return shares * (confidence / share) if confidence >= self.floor else None

    def tempered(self, chances: Floats, calibration: Calibration) -> Floats:
        """The encoder's chances for a request that was not easy, kept under the floor.

        However sure the encoder is of it, such a request goes wrong more often than an easy one.
        """
        first = int(chances.argmax())
        confidence = float(chances[first])
        most = self.floor - (calibration.ceiling(len(chances)) - confidence) / 2
        if confidence <= most or first in self.barred:
            return chances
        return chances * (most / confidence)


def standing(wording: Floats) -> tuple[int, float, float]:
    """The lexicon's first agent, its score, and its lead."""
    second, best = np.partition(wording, -2)[-2:].tolist()
    return int(wording.argmax()), best, best - second


def is_toss_up(text: str, second_score: float) -> bool:
    """A few bare words of two agents, as in "sales report", however far one of them leads."""
    return second_score > OWN_WORD and is_terse(text)


def agents_near(vectors: Floats, head: Head) -> set[int]:
    """Those whose requests could be taken for ones like `vectors`, which no fast path has met."""
    return set(np.flatnonzero((head.centres @ vectors.T > NO_AGENT_COSINE).any(axis=1)).tolist())
