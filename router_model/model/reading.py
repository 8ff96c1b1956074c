"""From the scores of one text to each agent's probability."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from router_model.model.arrays import Floats
from router_model.model.classifier import Scores
from router_model.model.confidence import Confidence, RankingFeatures, TextFeatures
from router_model.model.traffic import KEEPS_ORDER
from router_model.text.scripts import NO_LETTERS, script_coverage


class Reading(NamedTuple):
    scores: Scores
    probabilities: Floats
    confidence: float  # the highest of them
    in_scope: float  # their sum


class Ranked(NamedTuple):
    first: int
    others: Floats  # each other agent's share of what the first does not get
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
        first, probabilities, features = self.rank(scores)
        source = "student" if scores.embedding is None else "encoder"
        in_scope = self.confidence.probability(f"{source}_scope", features)
        in_scope *= script_coverage(scores.words.scripts, self.scripts)
        second = float(probabilities.max())
        share = self.confidence.probability(f"{source}_agent", features)
        share = max(share, second / (1 + second) + KEEPS_ORDER)
        probabilities *= in_scope * (1 - share)
        probabilities[first] = in_scope * share
        return Reading(scores, probabilities, in_scope * share, in_scope)

    def rank(self, scores: Scores, *, no_lexicon: bool = False) -> Ranked:
        words, similarity = scores.words, scores.similarity
        foreign = self._foreign(words.scripts)
        logits = self.confidence.ranking(self.ranking_features(scores, no_lexicon=no_lexicon))
        first = int(logits.argmax())
        best, logits[first] = float(logits[first]), -np.inf
        second = float(logits.max())
        others = np.exp(logits - second)
        total = float(others.sum())
        lead = math.asinh(best - second - math.log(total))
        say = 0.0 if no_lexicon or first >= self.trained_agents else 1 - foreign
        features = TextFeatures(
            bias=1.0,
            similarity=float(similarity[first]),
            second_similarity=_best_other(similarity, first),
            lead=lead,
            lexical=say * float(words.lexical[first]),
            contested=say * words.brevity * max(0.0, _best_other(words.lexical, first)),
            oov_rate=say * words.oov_rate,
            brevity=words.brevity,
            no_lexicon=1 - say,
            no_lexicon_lead=(1 - say) * lead,
            foreign=foreign,
            few_examples=float(self.class_bias[first]),
        )
        return Ranked(first, others / total, features)

    def ranking_features(self, scores: Scores, *, no_lexicon: bool = False) -> RankingFeatures:
        say = 0.0 if no_lexicon else 1 - self._foreign(scores.words.scripts)
        similarity = scores.similarity
        return RankingFeatures(say * similarity, say * scores.words.lexical, (1 - say) * similarity)

    def _foreign(self, scripts: list[str]) -> float:
        unlogged = sum(one not in self.logged_scripts and one != NO_LETTERS for one in scripts)
        return (unlogged / len(scripts)) ** 2  # squared, so that a foreign name counts for little


def _best_other(scores: Floats, agent: int) -> float:
    second, best = np.partition(scores, -2)[-2:].tolist()
    return float(second if scores[agent] == best else best)
