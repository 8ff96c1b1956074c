"""What the confidence is fitted on: held-out rows, and texts that stand in for what logs lack."""

import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from itertools import cycle, pairwise
from typing import NamedTuple

import numpy as np

from router_model.model.arrays import Floats
from router_model.model.confidence import Confidence, Prediction, ScoredMessage, Scores
from router_model.model.conversation import Conversation
from router_model.model.model import Model
from router_model.routing.router import agent_prior
from router_model.schema.request import Turn
from router_model.text.normalisation import normalise, words
from training import settings
from training.augment.languages import language_of
from training.calibrate.threshold import WeightedSample
from training.data.rows import Row

_MAX_AMBIGUOUS = 200  # for each fold


@dataclass(frozen=True, kw_only=True)
class CachingModel(Model):
    """Scores do not depend on the confidence, so other weights can be tried at little cost."""

    messages: dict[tuple[Turn, str | None], ScoredMessage] = field(default_factory=dict)
    texts: dict[str, Scores] = field(default_factory=dict)

    def read(self, turn: Turn, question: str | None = None) -> ScoredMessage:
        if (turn, question) not in self.messages:
            self.messages[turn, question] = super().read(turn, question)
        return self.messages[turn, question]

    def encoded(self, scores: Scores) -> Scores:
        if scores.text not in self.texts:
            self.texts[scores.text] = super().encoded(scores)
        return self.texts[scores.text]


@dataclass(frozen=True)
class Calibration:
    confidence: Confidence
    context_weights: Mapping[str, tuple[float, ...]] = field(default_factory=dict)

    def applied(self, model: Model) -> Model:
        context = replace(model.context, weights=self.context_weights)
        return replace(model, confidence=self.confidence, context=context)


class Case(NamedTuple):
    """A row that the model was not trained on."""

    row: Row
    agent: int | None  # None: no agent should take it
    current: Floats | None  # as `Model.predict` takes it

    @property
    def stands_alone(self) -> bool:
        return len(self.row.turns) == 1 and self.current is None


@dataclass(frozen=True)
class Fold:
    model: Model
    training: Sequence[Row]
    cases: Sequence[Case]
    off_topic: Sequence[str]

    @classmethod
    def of(
        cls,
        model: Model,
        names: Sequence[str],
        training: Sequence[Row],
        rows: Sequence[Row],
        off_topic: Sequence[str],
    ) -> "Fold":
        caching = CachingModel(**{one.name: getattr(model, one.name) for one in fields(model)})
        return cls(caching, training, cls.cases_of(rows, names), list(_as_long_as(rows, off_topic)))

    @staticmethod
    def cases_of(rows: Sequence[Row], names: Sequence[str]) -> list[Case]:
        index = {name: index for index, name in enumerate(names)}
        return [
            Case(row, index.get(row.agent), agent_prior(row.current_agent, names, row.turns))
            for row in rows
        ]

    def calibrated(self, calibration: Calibration) -> "Fold":
        return replace(self, model=calibration.applied(self.model))

    @property
    def with_off_topic_turns(self) -> list[Case]:
        """Logged conversations seldom stray, and would teach that no later turn is off topic."""
        later = [case for case in self.cases if not case.stands_alone]
        strayed = (
            Case(replace(row, turns=(*row.turns[:-1], Turn(text))), None, current)
            for (row, _, current), text in zip(
                later[:: settings.OFF_TOPIC_TURN], self.off_topic, strict=False
            )
        )
        return [*self.cases, *strayed]

    def conversation(self, case: Case) -> Conversation:
        known = self.model.context.known(case.row.context_values)
        return Conversation(self.model, case.row.turns, case.current, known)

    def predict(self, case: Case) -> Prediction:
        return self.model.predict(case.row.turns, case.current, case.row.context_values)


class ScoredText(NamedTuple):
    scores: Scores
    agent: int | None
    weight: float = 1.0


def scored_texts(folds: Sequence[Fold], out_of_scope_share: float) -> list[ScoredText]:
    """Return texts that stand alone, mixed as traffic is expected to be. A row has the weight 1.

    Out-of-scope examples are of three kinds: logged rows, shipped off-topic texts, and near misses.
    A near miss is a row with its own agent masked: it reads like the team's, and no agent fits it.
    """
    rows = [text for fold in folds for case in fold.cases for text in _alone(fold, case)]
    inside = [text for text in rows if text.agent is not None]
    if not inside:
        return []
    logged = [text for text in rows if text.agent is None]
    off_topic = [_scored(fold.model, text) for fold in folds for text in fold.off_topic]
    synthetic = settings.OUT_OF_SCOPE_ROWS / (len(logged) + settings.OUT_OF_SCOPE_ROWS)
    near_misses = list(map(_near_miss, inside, cycle(off_topic or inside)))
    kinds = [
        (logged, 1 - synthetic),
        (near_misses, synthetic * settings.NEAR_MISS_SHARE),
        (off_topic, synthetic * (1 - settings.NEAR_MISS_SHARE)),
    ]
    outside = len(inside) * out_of_scope_share / (1 - out_of_scope_share)
    scale = outside / sum(share for texts, share in kinds if texts)
    weighted = (
        one._replace(weight=scale * share / len(texts)) for texts, share in kinds for one in texts
    )
    return [*inside, *weighted]


def weighted_sample(folds: Sequence[Fold], share: float) -> WeightedSample:
    """`share` is the part of the traffic that is expected to be out of scope."""
    known = [(fold, case) for fold in folds for case in fold.cases if case.agent is not None]
    predicted = ((fold.predict(case).probabilities, case.agent) for fold, case in known)
    rows = [(found.max(), found.argmax() == agent, 1.0) for found, agent in predicted]
    texts = scored_texts(folds, share)
    scale = len(rows) / max(1, sum(text.agent is not None for text in texts))
    for scores, agent, weight in texts:
        if agent is None and weight:
            rows.append((folds[0].model.confidence.of_text(scores).confidence, 0, scale * weight))
    return WeightedSample(*np.array(rows, dtype=float).reshape(-1, 3).T)


def ambiguous_texts(folds: Sequence[Fold]) -> Iterator[ScoredText]:
    """Make up terse texts that hold a keyword of two agents each, which logs seldom have.

    Such a text means the one agent, the other, or a third, and nothing in it says which.
    """
    rng = random.Random(0)
    for fold in folds:
        known = [case for case in fold.cases if case.agent is not None and case.stands_alone]
        for _ in range(count := min(len(known), _MAX_AMBIGUOUS)):
            first, second = rng.choices(known, k=2)
            language = language_of(first.row.text)
            if first.agent == second.agent or language != language_of(second.row.text):
                continue
            terms = [_keyword(fold.model, first), _keyword(fold.model, second)]
            terms += rng.choices(_terms(second.row.text), k=rng.randint(0, 1))
            text = ("" if language == "zh" else " ").join(rng.sample(terms, len(terms)))
            scores = _scored(fold.model, text).scores
            weight = settings.AMBIGUOUS_SHARE * len(known) / count / 3
            yield from (ScoredText(scores, one, weight) for one in (first.agent, second.agent, -1))


def _as_long_as(rows: Sequence[Row], texts: Sequence[str]) -> Iterator[str]:
    """Beside long logs, short off-topic texts would teach that whatever is long is in scope."""
    rng = random.Random(0)
    for text, length in zip(texts, cycle([len(row.text[:1000].encode()) for row in rows] or [0])):
        while 3 * len(text.encode()) < length:
            text += f" {rng.choice(texts)} {rng.choice(texts)}"
        yield text


def _keyword(model: Model, case: Case) -> str:
    terms, agents = _terms(case.row.text), len(model.head.centroids)
    return max(terms, key=lambda term: model.lexicon.score(term, agents)[0][case.agent])


def _terms(text: str) -> list[str]:
    """Return a text's words. In Chinese, these are its pairs of characters."""
    found = words(normalise(text[:100]))
    return ([*map("".join, pairwise(found))] if language_of(text) == "zh" else found) or [text]


def _alone(fold: Fold, case: Case) -> Iterator[ScoredText]:
    """Yield what the person wrote, unless it is the turns before it that name the agent."""
    message = fold.conversation(case).message(len(case.row.turns) - 1)
    if message.views:
        estimate = (confidence := fold.model.confidence).of_message(message)
        if case.stands_alone or confidence.continuation(message, estimate) <= 0.1:
            yield ScoredText(message.views[estimate.view], case.agent)


def _scored(model: Model, text: str) -> ScoredText:
    return ScoredText(model.encoded(model.by_words(text)), None)


def _near_miss(text: ScoredText, off_topic: ScoredText) -> ScoredText:
    """Without the agent's rows the lexicon would know fewer of its words, as of off-topic ones."""
    scores, oov_rate = text.scores, (text.scores.oov_rate + off_topic.scores.oov_rate) / 2

    def masked(values: Floats) -> Floats:
        return np.where(np.arange(len(values)) == text.agent, values.min(), values)

    lexical, similarity = masked(scores.lexical), masked(scores.similarity)
    return ScoredText(
        scores._replace(lexical=lexical, similarity=similarity, oov_rate=oov_rate), None
    )
