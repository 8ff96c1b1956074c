"""From the scores of one text to each agent's probability."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from router_model.model.arrays import Floats
from router_model.model.classifier import Scores
from router_model.model.confidence import Confidence, RankingFeatures, TextFeatures
from router_model.text.scripts import NO_LETTERS, script_coverage

_KEEPS_ORDER = 1e-6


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
        share = max(share, second / (1 + second) + _KEEPS_ORDER)
        probabilities *= in_scope * (1 - share)
        probabilities[first] = in_scope * share
        return Reading(scores, probabilities, in_scope * share, in_scope)

    def rank(self, scores: Scores, *, no_lexicon: bool = False) -> Ranked:
        words, similarity = scores.words, scores.similarity
        logits = self.confidence.ranking(RankingFeatures(similarity, words.lexical))
        first = int(logits.argmax())
        best, logits[first] = float(logits[first]), -np.inf
        second = int(logits.argmax())
        others = np.exp(logits - logits[second])
        total = float(others.sum())
        lead = best - float(logits[second]) - math.log(total)
        unlogged = (one not in self.logged_scripts and one != NO_LETTERS for one in words.scripts)
        foreign = (sum(unlogged) / len(words.scripts)) ** 2  # a foreign name counts for little
        say = 0.0 if no_lexicon or first >= self.trained_agents else 1 - foreign
        brevity = words.brevity
        features = TextFeatures(
            bias=1.0,
            similarity=float(similarity[first]),
            second_similarity=float(similarity[second]),
            lead=math.asinh(lead),
            lexical=say * float(words.lexical[first]),
            contested=say * brevity * max(0.0, float(words.lexical[second])),
            oov_rate=say * words.oov_rate,
            brevity=brevity,
            no_lexicon=1 - say,
            foreign=foreign,
            few_examples=float(self.class_bias[first]),
        )
        return Ranked(first, others / total, features)
