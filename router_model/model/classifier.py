"""The scores of one text, and what a model of any bundle format offers the router."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple, Self

import numpy as np

from router_model.model.arrays import Floats, Integers
from router_model.model.encoder import Encoder, is_one_token
from router_model.model.head import Head
from router_model.model.lexicon import Lexicon
from router_model.model.spelling import Speller
from router_model.model.tagger import Pieces
from router_model.model.traffic import TrafficCalibration
from router_model.schema.context import ContextValues
from router_model.schema.request import Turn
from router_model.text.normalisation import normalise
from router_model.text.scripts import scripts_of

# In training, "no agent" competes with this fixed score, which pushes off-topic text below it.
NO_AGENT_COSINE = 0.4
MAX_EASY_CHARACTERS = 240


class Words(NamedTuple):
    """What both the student and the encoder start from."""

    text: str  # normalised, with its typos corrected
    ids: Integers
    scripts: list[str]  # of each word
    lexical: Floats  # by agent
    oov_rate: float  # the share of its features that the lexicon does not know

    @property
    def brevity(self) -> float:
        """Return 1 over the number of words, counting two Chinese characters as one."""
        return 1 / max(1.0, len(self.scripts) - self.scripts.count("CJK") / 2)


class Scores(NamedTuple):
    """The uncalibrated scores of one text."""

    words: Words
    similarity: Floats  # by agent
    embedding: Floats | None = None  # None where the student gave the similarity
    follow_up: float = 0.0  # the cosine to follow-ups

    @property
    def follow_up_lead(self) -> float:
        """Return how much nearer the text is to follow-ups than to any subject."""
        return self.follow_up - max(float(self.similarity.max()), NO_AGENT_COSINE)


@dataclass(frozen=True)
class FastPath:
    """Which requests the student may answer without the encoder."""

    min_confidence: float
    excluded: tuple[int, ...] = ()  # agents about which the student can be misled
    max_in_scope: float = 0.0  # under this probability that any agent fits, the student refuses


@dataclass(frozen=True)
class Prediction:
    probabilities: Floats  # of each agent being right. The rest of 1 belongs to no agent.
    ask: str  # the words that were taken as the request
    basis: Literal["encoder", "student", "conversation", "correction"]
    pieces: Pieces = tuple  # of the last message


@dataclass(frozen=True, kw_only=True)
class Classifier(ABC):
    encoder: Encoder
    head: Head
    lexicon: Lexicon
    vocabulary: Sequence[str]  # what typos are corrected to
    real_words: Collection[str] = ()  # those that lie as near to the vocabulary as a typo does
    scripts: Collection[str]  # those that it can read
    fast_path: FastPath | None = None
    student: Encoder | None = None  # predicts each agent's similarity
    traffic: TrafficCalibration | None = None  # None until it has met a sample of real traffic

    def predict(
        self, turns: Sequence[Turn], held: Floats | None = None, context: ContextValues = ()
    ) -> Prediction:
        """`held` is each agent's probability of having the conversation, where a caller says."""
        return self._on_traffic(self._predict(turns, held))

    def split(self, message: str, whole: Prediction) -> list[Prediction]:
        """Predict each of a message's requests. Return under two if it holds only one."""
        return [self._on_traffic(part) for part in self._split(message, whole)]

    @abstractmethod
    def _predict(self, turns: Sequence[Turn], held: Floats | None) -> Prediction: ...

    @abstractmethod
    def _split(self, message: str, whole: Prediction) -> list[Prediction]: ...

    def _on_traffic(self, prediction: Prediction) -> Prediction:
        if self.traffic is None:
            return prediction
        return replace(prediction, probabilities=self.traffic.applied(prediction.probabilities))

    def words_of(self, text: str) -> Words:
        text = self._speller.correct(normalise(text))
        lexical, oov_rate = self.lexicon.score(text, len(self.head.centroids))
        return Words(text, self.encoder.ids_of(text), scripts_of(text), lexical, oov_rate)

    def encoded(self, words: Words) -> Scores:
        embedding = self.encoder.run(words.ids)
        follow_up = float(self.head.follow_up @ embedding)
        return Scores(words, self.head.similarity(embedding), embedding, follow_up)

    def embed(self, text: str) -> Floats:
        return self.encoder.run(self.words_of(text).ids)

    def excluding(self, agents: Collection[int]) -> Self:
        """Return a model that keeps these agents off the fast path too."""
        if not (path := self.fast_path):
            return self
        excluded = tuple(sorted({*path.excluded, *agents}))
        return replace(self, fast_path=replace(path, excluded=excluded))

    @cached_property
    def _speller(self) -> Speller:
        real, tokenizer = frozenset(self.real_words), self.encoder.tokenizer
        return Speller(self.vocabulary, lambda word: word in real or is_one_token(tokenizer, word))


def agents_near(vectors: Floats, head: Head) -> set[int]:
    """Return the agents whose requests are like `vectors`, which the student has never seen."""
    return set(np.flatnonzero((head.centroids @ vectors.T > NO_AGENT_COSINE).any(axis=1)).tolist())
