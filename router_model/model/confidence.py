"""The confidence: linear models over named features, whose weights `training.calibrate` fits.

P(agent) = P(the message asks) * P(these words are its ask) * P(in scope) * P(this agent),
summed over the tagger's candidates, and mixed with the turns before by P(the subject goes on).
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from operator import mul
from typing import NamedTuple

from router_model.model.arrays import Floats


class RankingWeights(NamedTuple):
    """Of each agent's scores, for a softmax over the agents."""

    similarity: float
    lexical: float
    similarity_alone: float  # takes the place of both where the lexicon has no say


class TextFeatures(NamedTuple):
    """Of a text and its first agent, for the odds that any agent fits, and that this one does."""

    bias: float
    similarity: float
    second_similarity: float
    lead: float  # in the ranking, over all other agents
    lexical: float
    contested: float  # how strongly the words of a short text also name another agent
    oov_rate: float
    brevity: float
    no_lexicon: float  # 1 where the lexicon has no say: in another language, or on an added agent
    no_lexicon_lead: float
    foreign: float  # the share of words in a script that the logs lack
    few_examples: float


class CandidateFeatures(NamedTuple):
    """Of each possible ask, for a softmax over them. All but the first lie between 0 and 1."""

    shortfall: float
    confidence: float
    in_scope: float
    follow_up: float
    known_words: float
    is_whole: float
    is_scattered: float


class MessageFeatures(NamedTuple):
    """Of a message, for the odds that it asks for something."""

    bias: float
    no_ask: float
    is_cut: float


class TurnFeatures(NamedTuple):
    """Of a later turn, for the odds that it stays with the subject of the turns before it."""

    bias: float
    continues: float
    follow_up_lead: float
    no_ask: float
    in_scope: float
    brevity: float
    is_cut: float


# The names of each model's weights.
FEATURES: Mapping[str, tuple[str, ...]] = {
    "ranking": RankingWeights._fields,
    "encoder_scope": TextFeatures._fields,
    "encoder_agent": TextFeatures._fields,
    "student_scope": TextFeatures._fields,
    "student_agent": TextFeatures._fields,
    "candidate": CandidateFeatures._fields,
    "message": MessageFeatures._fields,
    "turn": (*TurnFeatures._fields, "stickiness"),
}


@dataclass(frozen=True)
class Confidence:
    weights: Mapping[str, Mapping[str, float]]  # by model, and then by feature

    @cached_property
    def vectors(self) -> dict[str, list[float]]:
        return {
            model: [self.weights[model][name] for name in names]
            for model, names in FEATURES.items()
        }

    def logit(self, model: str, features: tuple[float, ...]) -> float:
        return float(sum(map(mul, self.vectors[model], features)))

    def probability(self, model: str, features: tuple[float, ...]) -> float:
        return (1 + math.tanh(self.logit(model, features) / 2)) / 2

    @cached_property
    def ranking(self) -> RankingWeights:
        return RankingWeights(*self.vectors["ranking"])


def with_earlier(own: Floats, earlier: Floats, stays: float | Floats, stickiness: float) -> Floats:
    """Mix a turn's probabilities with those before it, for one turn or a row for each of many.

    A new subject that several agents fit still favours the agent so far.
    """
    favoured = own * (1 + math.exp(stickiness) * earlier)
    favoured *= own.sum(-1, keepdims=True) / favoured.sum(-1, keepdims=True).clip(1e-300)
    return (1 - stays) * favoured + stays * earlier
