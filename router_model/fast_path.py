"""Answering an easy request from a small student's guess, without the encoder."""

import math
from dataclasses import dataclass

import numpy as np

from router_model.arrays import Floats
from router_model.calibration import NO_AGENT_COSINE, OWN_WORD, Calibration
from router_model.head import Head
from router_model.text import is_terse

MAX_CHARACTERS = 240

# Off-topic text that misleads the student may hold an agent's words, but seldom many, and seldom
# only in pairs that the logs have too.
_TYPICAL_SCORE = 1.5  # the lexicon's, for a request in the logs' usual words
_SHORTFALL_COST = 4.0
_NOVELTY_COST = 6.0
_LEAST_DOUBT = 1e-9


@dataclass(frozen=True)
class FastPath:
    """The student guesses the encoder's closeness, so one calibration serves both."""

    floor: float  # a request is easy from this ease on
    barred: tuple[int, ...] = ()  # agents about which the student can be misled

    def weighed(
        self, text: str, guess: Floats, wording: Floats, novelty: float, calibration: Calibration
    ) -> tuple[float, Floats] | None:
        """The request's ease, which rises by 1 as its doubt falls e-fold, and each agent's chance.

        None where the student and the lexicon, which err in different ways, do not agree.
        """
        first, score, lead = standing(wording)
        if first != guess.argmax() or first in self.barred or is_toss_up(text, score - lead):
            return None
        if added := len(wording) - len(guess):  # agents that joined after training
            guess = np.pad(guess, (0, added))
        chances = calibration.chances_of(guess, wording)
        ceiling = 1 - calibration.slip * (1 - 1 / len(chances))
        doubt = max(1 - float(chances[first]) / ceiling, _LEAST_DOUBT)
        oddity = _NOVELTY_COST * novelty + _SHORTFALL_COST * max(_TYPICAL_SCORE - score, 0)
        return -math.log(doubt) - oddity, chances

    def chances(
        self, text: str, guess: Floats, wording: Floats, novelty: float, calibration: Calibration
    ) -> Floats | None:
        """None unless the request is easy."""
        weighed = self.weighed(text, guess, wording, novelty, calibration)
        return weighed[1] if weighed and weighed[0] >= self.floor else None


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
