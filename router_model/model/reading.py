"""From the scores of one text to each agent's probability."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from router_model.model.arrays import Floats
from router_model.model.classifier import Scores
from router_model.model.confidence import Confidence, RankingWeights, TextFeatures
from router_model.model.traffic import KEEPS_ORDER
from router_model.text.scripts import NO_LETTERS, script_coverage


class Reading(NamedTuple):
    scores: Scores
    probabilities: Floats
    first: int  # the agent with the highest of them
    confidence: float  # its probability
    in_scope: float  # their sum


class Ranked(NamedTuple):
    first: int
    odds: Floats  # of each other agent, against the second
    total: float  # of those
    features: TextFeatures


@dataclass(frozen=True)
class TextReader:
    """It holds no graph, so training can try other weights on scores that it has kept."""

    confidence: Confidence
    class_bias: Floats
    scripts: Collection[str]  # those that the encoder can read
    logged_scripts: Collection[str]
    trained_agents: int  # those after them were added live

    def read(self, scores: Scores) -> Reading:
        first, odds, total, features = self.rank(scores)
        source = "student" if scores.embedding is None else "encoder"
        in_scope = self.confidence.probability(f"{source}_scope", features)
        in_scope *= script_coverage(scores.words.scripts, self.scripts)
        share = self.confidence.probability(f"{source}_agent", features)
        share = max(share, 1 / (1 + total) + KEEPS_ORDER)
        probabilities = odds * (in_scope * (1 - share) / total)
        probabilities[first] = in_scope * share
        return Reading(scores, probabilities, first, in_scope * share, in_scope)

    def rank(self, scores: Scores, *, no_lexicon: bool = False) -> Ranked:
        words, similarity = scores.words, scores.similarity
        foreign, brevity = self.foreign_share(scores), words.brevity
        say = 0.0 if no_lexicon else 1 - foreign
        logits = ranking_logits(self.confidence.ranking, scores, say)
        first = int(logits.argmax())
        best, logits[first] = logits.item(first), -math.inf
        second = logits.item(logits.argmax())
        odds = np.exp(logits - second)
        total = float(np.add.reduce(odds))
        lead = math.asinh(best - second - math.log(total))
        say = 0.0 if first >= self.trained_agents else say
        features = TextFeatures(
            bias=1.0,
            similarity=similarity.item(first),
            second_similarity=_best_other(similarity, first),
            lead=lead,
            lexical=say * words.lexical.item(first),
            contested=say * brevity * max(0.0, _best_other(words.lexical, first)),
            oov_rate=say * words.oov_rate,
            brevity=brevity,
            no_lexicon=1 - say,
            no_lexicon_lead=(1 - say) * lead,
            foreign=foreign,
            few_examples=self.class_bias.item(first),
        )
        return Ranked(first, odds, total, features)

    def foreign_share(self, scores: Scores) -> float:
        """It is squared, so that one foreign name counts for little."""
        scripts = scores.words.scripts
        unlogged = set(scripts).difference(self.logged_scripts, [NO_LETTERS])
        return (sum(map(scripts.count, unlogged)) / len(scripts)) ** 2


def ranking_logits(weights: RankingWeights, scores: Scores, say: float) -> Floats:
    """`say` is how far the lexicon counts, from 0 to 1."""
    of_similarity = say * weights.similarity + (1 - say) * weights.similarity_alone
    return say * weights.lexical * scores.words.lexical + of_similarity * scores.similarity


def _best_other(scores: Floats, agent: int) -> float:
    others = scores.copy()
    others[agent] = -math.inf
    return others.item(others.argmax())  # `max` goes through a wrapper, and takes twice as long
