"""The model: it reads what the person wrote, and scores it by its words and by the encoder."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from router_model.model.arrays import Floats
from router_model.model.confidence import (
    Confidence,
    Estimate,
    MessageEstimate,
    Prediction,
    ScoredMessage,
    Scores,
)
from router_model.model.context import ContextModel
from router_model.model.conversation import Conversation
from router_model.model.encoder import Encoder, is_one_token
from router_model.model.head import Head
from router_model.model.lexicon import Lexicon
from router_model.model.preprocessing import Speller, attachment_words, without_boilerplate
from router_model.model.tagger import Tagger
from router_model.model.traffic import TrafficCalibration
from router_model.schema.request import ContextValues, Turn
from router_model.text.normalisation import normalise
from router_model.text.scripts import NO_LETTERS, script_coverage, scripts_of, word_count

MAX_PARTS = 5
SHORT = 30.0  # words. No text under this is too long to be like the logs.


@dataclass(frozen=True)
class FastPath:
    """Which requests the words alone may answer, with no run of the encoder."""

    min_confidence: float
    excluded: tuple[int, ...] = ()  # agents about which the words can mislead


@dataclass(frozen=True, kw_only=True)
class Model:
    tagger: Tagger
    encoder: Encoder
    head: Head
    lexicon: Lexicon
    confidence: Confidence
    trained_agents: int
    scripts: Collection[str]  # those that the encoder can read
    logged_scripts: Collection[str]
    vocabulary: Sequence[str]  # what typos are corrected to
    real_words: Collection[str] = ()  # those that lie as near to the vocabulary as a typo does
    logged_length: float = SHORT  # in words. Nearly all of the logs are shorter.
    boilerplate: Collection[int] = ()
    conversation: Sequence[Lexicon] = ()  # one for each of `conversation_blocks`, or none
    context: ContextModel = field(default_factory=ContextModel)
    fast_path: FastPath | None = None
    traffic: TrafficCalibration | None = None  # None until it has met a sample of real traffic

    def predict(
        self, turns: Sequence[Turn], current: Floats | None = None, context: ContextValues = ()
    ) -> Prediction:
        """`current` is each agent's probability of having the conversation, where a caller says."""
        known = self.context.known(context)
        if len(turns) > 1 or current is not None or known:
            return self._on_traffic(Conversation(self, turns, current, known).predict())
        message = self.read(turns[0])
        return self._on_traffic(
            self._if_easy(message) or self.of_message(self.with_encoder(message))
        )

    def split(self, whole: Prediction, context: ContextValues = ()) -> list[Prediction]:
        """The tagger proposes cuts. One is kept where its two sides ask for different agents."""
        if len(pieces := whole.pieces()) < 2:
            return []
        found: list[tuple[int, int, float, Scores, Estimate]] = []
        for message, start, end, cut in pieces:
            scores = self.encoded(self.by_words(message[start:end]))
            estimate = self.confidence.of_text(scores)
            # A joined piece may change its agent, so the cut before it is weighed again.
            while found and (len(found) == MAX_PARTS or not _differ(found[-1][4], estimate, cut)):
                start, _, cut, earlier_scores, earlier = found.pop()
                if earlier.confidence >= estimate.confidence:
                    scores, estimate = earlier_scores, earlier
            found.append((start, end, cut, scores, estimate))
        known = self.context.known(context)
        parts = (
            Prediction(self.in_context(one.probabilities, known, scores), message[a:b], "encoder")
            for a, b, _, scores, one in found
        )
        return list(map(self._on_traffic, parts))

    def read(self, turn: Turn, question: str | None = None) -> ScoredMessage:
        """`question` is the assistant's turn before it: empty if unknown, None in a first turn."""
        tagged = self.tagger.tag(turn.text, question, attachment_words(turn))
        return ScoredMessage(tagged, [self.by_words(view.text) for view in tagged.views])

    def with_encoder(self, message: ScoredMessage) -> ScoredMessage:
        views = list(map(self.encoded, message.views[:1]))
        if len(message.views) > 1 and not self.confidence.reads_whole(views[0]):
            views += map(self.encoded, message.views[1:])
        return ScoredMessage(message.tagged, views)

    def by_words(self, text: str) -> Scores:
        text, agent_count = self.prepared(text), len(self.head.centroids)
        scripts = scripts_of(text)
        unlogged = set(scripts).difference(self.logged_scripts, [NO_LETTERS])
        # It is squared, so that one foreign name counts for little.
        foreign = (sum(map(scripts.count, unlogged)) / len(scripts)) ** 2
        lexical, oov_rate = self.lexicon.score(text, agent_count)
        return Scores(
            text=text,
            length=(length := word_count(scripts)),
            excess_length=max(0.0, math.log(length / self.logged_length)),
            readable=script_coverage(scripts, self.scripts),
            foreign=foreign,
            lexicon_weight=1 - foreign,
            oov_rate=oov_rate,
            lexical=lexical,
            similarity=np.zeros(agent_count),
            class_bias=self.head.class_bias,
            trained_agents=self.trained_agents,
        )

    def encoded(self, scores: Scores) -> Scores:
        embedding = self.encoder.embed(scores.text)
        similarity = self.head.similarity(embedding)
        follow_up = float(self.head.follow_up @ embedding)
        return scores._replace(embedding=embedding, similarity=similarity, follow_up=follow_up)

    def prepared(self, text: str) -> str:
        return self._speller.correct(without_boilerplate(normalise(text), self.boilerplate))

    def embed(self, text: str) -> Floats:
        return self.encoder.embed(self.prepared(text))

    def in_context(self, probabilities: Floats, known: ContextValues, scores: Scores) -> Floats:
        if not known or scores.embedding is None:
            return probabilities
        return self.context.applied(probabilities, known, scores.embedding, self.head)

    def excluding(self, agents: Collection[int]) -> Self:
        """Return a model that keeps these agents off the fast path too."""
        if not (path := self.fast_path):
            return self
        excluded = tuple(sorted({*path.excluded, *agents}))
        return replace(self, fast_path=replace(path, excluded=excluded))

    def _if_easy(self, message: ScoredMessage) -> Prediction | None:
        if not (self.fast_path and message.views and message.views[0].is_like_the_logs):
            return None
        by_words = self.of_message(message)
        first = int(by_words.probabilities.argmax())
        is_sure = by_words.probabilities[first] >= self.fast_path.min_confidence
        return by_words if is_sure and first not in self.fast_path.excluded else None

    def of_message(self, message: ScoredMessage, known: ContextValues = ()) -> Prediction:
        if not message.views:  # A client wrote the whole turn.
            return Prediction(np.zeros(len(self.head.centroids)), "", "encoder")
        return self.prediction(message, self.confidence.of_message(message), known)

    def prediction(
        self, message: ScoredMessage, estimate: MessageEstimate, known: ContextValues
    ) -> Prediction:
        scores, ask = message.views[estimate.view], message.tagged.views[estimate.view].text
        probabilities = self.in_context(estimate.probabilities, known, scores)
        return Prediction(probabilities, ask, scores.basis, message.tagged.pieces, scores)

    def _on_traffic(self, prediction: Prediction) -> Prediction:
        if self.traffic is None:
            return prediction
        return replace(prediction, probabilities=self.traffic.applied(prediction.probabilities))

    @cached_property
    def _speller(self) -> Speller:
        real, tokenizer = frozenset(self.real_words), self.encoder.tokenizer
        return Speller(
            {word: rank for rank, word in enumerate(self.vocabulary)},
            lambda word: word in real or is_one_token(tokenizer, word) or self.lexicon.knows(word),
        )


def _differ(left: Estimate, right: Estimate, cut: float) -> bool:
    """Weigh the tagger's odds of a cut by the odds that the two sides need two agents."""
    if left.first == right.first:
        return False
    overlap = float(np.sqrt(left.probabilities * right.probabilities).sum())  # Bhattacharyya's
    in_scope = min(left.in_scope, right.in_scope)
    two_agents = in_scope - overlap
    return in_scope > 0.5 and two_agents * math.exp(cut) > 1 - two_agents
