"""From scores to probabilities, by linear models over named features.

For one message, P(agent) = P(it asks for anything) * P(in scope) * P(this agent), where the last
two are mixed over its views: all that the person wrote, and the asking clause alone. A later turn
is mixed with those before it by P(the subject goes on). `training.calibrate` fits the weights.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files
from operator import mul
from typing import Literal, NamedTuple

import numpy as np
from pydantic import TypeAdapter

from router_model.model.arrays import Floats, sigmoid, softmax
from router_model.model.tagger import Pieces, Tagged
from router_model.model.traffic import KEEPS_ORDER

# In training, "no agent" competes with this fixed score, which pushes off-topic text below it.
NO_AGENT_COSINE = 0.4

_STORY = 60  # words
_LEAST = 1e-4  # is added to a probability before its logarithm is taken


class Scores(NamedTuple):
    """The uncalibrated scores of one text."""

    text: str  # as the model reads it
    length: float  # in words, counting two Chinese characters as one
    excess_length: float  # the logarithm of how much longer it is than nearly all of the logs
    readable: float  # falls from 1 to 0 as the encoder's scripts become a minority in it
    foreign: float  # the share of its words in a script that the logs lack, squared
    lexicon_weight: float  # from 0 to 1
    oov_rate: float  # the share of its features that the lexicon does not know
    lexical: Floats  # by agent, as are the next two
    similarity: Floats  # zeros until the encoder has run
    class_bias: Floats
    trained_agents: int  # those after them were added live
    embedding: Floats | None = None
    follow_up: float = 0.0  # the cosine to follow-ups

    @property
    def basis(self) -> Literal["words", "encoder"]:
        return "words" if self.embedding is None else "encoder"

    def without_encoder(self) -> "Scores":
        return self._replace(embedding=None, similarity=0 * self.similarity)

    @property
    def is_like_the_logs(self) -> bool:
        """Tell whether held-out rows can show how far the words of this text are to be trusted."""
        return not self.excess_length and self.foreign < 0.1

    @property
    def follow_up_lead(self) -> float:
        """Return how much nearer the text is to follow-ups than to any subject."""
        if self.embedding is None:
            return 0.0
        return self.follow_up - max(float(self.similarity.max()), NO_AGENT_COSINE)


class ScoredMessage(NamedTuple):
    tagged: Tagged
    views: Sequence[Scores]  # in the order of the tagger's


class TextFeatures(NamedTuple):
    """Of a text and its first agent, for the odds that any agent fits, and that this one does."""

    bias: float
    similarity: float
    second_similarity: float
    lead: float  # in the ranking, over all other agents
    lexical: float
    second_lexical: float  # how strongly the words of a short text also name another agent
    oov_rate: float
    brevity: float
    no_lexicon: float  # 1 in another language than the logs', or for an added agent
    no_lexicon_lead: float
    foreign: float
    few_examples: float
    excess_length: float


class ViewFeatures(NamedTuple):
    """Of each view of a message, for a softmax over them."""

    confidence: float  # its logarithm
    doubt: float  # the logarithm of the rest of 1
    in_scope: float
    follow_up: float
    known_words: float
    log_probability_gap: float
    is_whole: float
    whole_length: float
    whole_in_scope: float


class MessageFeatures(NamedTuple):
    """Of a message, for the odds that it asks for something."""

    bias: float
    no_ask: float
    is_cut: float
    length: float


class TurnFeatures(NamedTuple):
    """Of a later turn, for the odds that it stays with the subject of the turns before it."""

    bias: float
    continues: float
    follow_up_lead: float
    no_ask: float
    in_scope: float
    brevity: float
    is_cut: float


_RANKING = "similarity", "lexical", "similarity_alone", "lexical_in_excess"
_CONVERSATION = (
    *("log_probability", "no_agent", "earlier"),
    *("earlier_beside_lexical", "lexical", "lexical_if_continuing"),
)

# The names of each model's weights.
FEATURES: Mapping[str, tuple[str, ...]] = {
    "encoder_ranking": _RANKING,
    "encoder_scope": TextFeatures._fields,
    "encoder_agent": TextFeatures._fields,
    "words_ranking": _RANKING,
    "words_scope": TextFeatures._fields,
    "words_agent": TextFeatures._fields,
    "view": ViewFeatures._fields,
    "message": MessageFeatures._fields,
    "turn": TurnFeatures._fields,
    "conversation": _CONVERSATION,
}


class Ranked(NamedTuple):
    first: int
    odds: Floats  # of each other agent, against the second
    features: TextFeatures


class Estimate(NamedTuple):
    """What one text says."""

    probabilities: Floats
    first: int  # the agent with the highest of them
    confidence: float  # its probability
    in_scope: float  # their sum


class MessageEstimate(NamedTuple):
    probabilities: Floats
    view: int  # the one that counts most
    of_view: Estimate


@dataclass(frozen=True)
class Prediction:
    probabilities: Floats  # of each agent being right. The rest of 1 belongs to no agent.
    ask: str  # the words that were taken as the request
    basis: Literal["encoder", "words", "conversation", "correction", "option"]
    pieces: Pieces = tuple  # of the last message
    scores: Scores | None = None  # of the ask, where the last message holds it


@dataclass(frozen=True)
class Confidence:
    weights: Mapping[str, Mapping[str, float]]  # by model, and then by feature

    @cached_property
    def vectors(self) -> dict[str, list[float]]:
        return {
            model: [self.weights[model][name] for name in names]
            for model, names in FEATURES.items()
        }

    def updated(self, model: str, **weights: float) -> "Confidence":
        return Confidence({**self.weights, model: {**self.weights[model], **weights}})

    def logit(self, model: str, features: Sequence[float]) -> float:
        return float(sum(map(mul, self.vectors[model], features)))

    def probability(self, model: str, features: Sequence[float]) -> float:
        return sigmoid(self.logit(model, features))

    def rank(self, scores: Scores) -> Ranked:
        logits = ranking_logits(self.vectors[f"{scores.basis}_ranking"], scores)
        first = int(logits.argmax())
        best, logits[first] = logits.item(first), -math.inf
        second = logits.item(logits.argmax())
        odds = np.exp(logits - second)
        lead = math.asinh(best - second - math.log(np.add.reduce(odds)))
        weight = 0.0 if first >= scores.trained_agents else scores.lexicon_weight
        features = TextFeatures(
            bias=1.0,
            similarity=scores.similarity.item(first),
            second_similarity=_best_other(scores.similarity, first),
            lead=lead,
            lexical=weight * scores.lexical.item(first),
            second_lexical=weight * max(0.0, _best_other(scores.lexical, first)) / scores.length,
            oov_rate=weight * scores.oov_rate,
            brevity=1 / scores.length,
            no_lexicon=1 - weight,
            no_lexicon_lead=(1 - weight) * lead,
            foreign=scores.foreign,
            few_examples=scores.class_bias.item(first),
            excess_length=scores.excess_length,
        )
        return Ranked(first, odds, features)

    def of_text(self, scores: Scores) -> Estimate:
        """The two factors are kept apart because a softmax finds a winner, however far off."""
        first, odds, features = self.rank(scores)
        total = float(np.add.reduce(odds))
        in_scope = scores.readable * self.probability(f"{scores.basis}_scope", features)
        share = self.probability(f"{scores.basis}_agent", features)
        share = max(share, 1 / (1 + total) + KEEPS_ORDER)
        probabilities = odds * (in_scope * (1 - share) / total)
        probabilities[first] = in_scope * share
        return Estimate(probabilities, first, in_scope * share, in_scope)

    def reads_whole(self, whole: Scores) -> bool:
        """Where the logs have stories as long, the model has learned to read them whole.

        One clause then adds only noise, unless the story is no agent's, as a pasted log is not.
        """
        is_story = whole.length > _STORY and not whole.excess_length
        return is_story and self.of_text(whole).in_scope > 0.5

    def of_message(self, message: ScoredMessage) -> MessageEstimate:
        asks = self.probability("message", message_features(message))
        whole, *clauses = message.views
        views = [whole] if not clauses or self.reads_whole(whole) else message.views
        estimates = list(map(self.of_text, views))
        if len(estimates) == 1:
            return MessageEstimate(asks * estimates[0].probabilities, 0, estimates[0])
        logits = [self.logit("view", one) for one in view_features(message, estimates)]
        best, shares = logits.index(max(logits)), softmax(np.array(logits))
        probabilities = asks * (shares @ [estimate.probabilities for estimate in estimates])
        return MessageEstimate(probabilities, best, estimates[best])

    def continuation(self, message: ScoredMessage, estimate: MessageEstimate) -> float:
        """Return the probability that a turn goes on with the subject of the turns before it."""
        if not any(map(str.isalpha, message.views[0].text)):
            return 1.0  # a thumbs-up, or a number that the assistant asked for
        readable = message.views[estimate.view].readable
        return readable * self.probability("turn", turn_features(message, estimate))


@cache
def prior() -> Confidence:
    """Return the weights that `python -m benchmarks.prior` fitted over public sets."""
    stored = (files(__package__) / "prior.json").read_bytes()
    return Confidence(TypeAdapter(dict[str, dict[str, float]]).validate_json(stored))


def ranking_logits(weights: Sequence[float], scores: Scores) -> Floats:
    """`similarity_alone` takes the place of both scores as far as the lexicon does not count."""
    (similarity, lexical, alone, in_excess), weight = weights, scores.lexicon_weight
    of_lexical = weight * (lexical + in_excess * math.tanh(scores.excess_length))
    of_similarity = weight * similarity + (1 - weight) * alone
    return of_lexical * scores.lexical + of_similarity * scores.similarity


def view_features(message: ScoredMessage, estimates: Sequence[Estimate]) -> list[ViewFeatures]:
    return [
        ViewFeatures(
            confidence=math.log(estimate.confidence + 0.01),
            doubt=math.log(1.01 - estimate.confidence),
            in_scope=estimate.in_scope,
            follow_up=max(0.0, scores.follow_up_lead),
            known_words=1 - scores.oov_rate,
            log_probability_gap=view.log_probability_gap,
            is_whole=float(not place),
            whole_length=0.0 if place else math.log(scores.length),
            whole_in_scope=0.0 if place else estimate.in_scope * math.log(scores.length),
        )
        for place, (view, scores, estimate) in enumerate(
            zip(message.tagged.views, message.views, estimates, strict=True)
        )
    ]


def message_features(message: ScoredMessage) -> MessageFeatures:
    tagged, length = message.tagged, math.log(message.views[0].length)
    return MessageFeatures(1.0, -math.log(1.001 - tagged.no_ask), float(tagged.is_cut), length)


def turn_features(message: ScoredMessage, estimate: MessageEstimate) -> TurnFeatures:
    tagged, scores = message.tagged, message.views[estimate.view]
    return TurnFeatures(
        bias=1.0,
        continues=math.asinh(tagged.continues),
        follow_up_lead=scores.follow_up_lead,
        no_ask=tagged.no_ask,
        in_scope=estimate.of_view.in_scope,
        brevity=1 / scores.length,
        is_cut=float(tagged.is_cut),
    )


def log_shares(probabilities: Floats) -> Floats:
    """Return the logarithm of each agent's probability, given that one fits."""
    return np.log(probabilities / (probabilities.sum() or 1) + _LEAST)


def _best_other(scores: Floats, agent: int) -> float:
    others = scores.copy()
    others[agent] = -math.inf
    return others.item(others.argmax())  # `max` goes through a wrapper, and takes twice as long
