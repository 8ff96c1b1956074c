"""The negative log-likelihood of held-out labels, as a function of one model's weights."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, softmax

from router_model.model.arrays import Floats
from router_model.model.confidence import (
    CandidateFeatures,
    Confidence,
    RankingWeights,
    with_earlier,
)
from router_model.model.model import (
    candidate_features,
    message_features,
    question_before,
    turn_features,
)
from router_model.model.reading import TextReader, ranking_logits
from router_model.model.tagger import MAX_CANDIDATES
from training.calibrate.folds import HeldOut
from training.calibrate.texts import ScoredText

# Each text counts mostly as it is, and a little as if it shared no word with the logs.
_WAYS = ((False, 0.85), (True, 0.15))
_MAX_CASES = 1000  # of the logged ones, for a model whose fit reads whole messages
_FLOOR = 1e-3  # bounds the pull of one wrong label


class Loss(NamedTuple):
    of: Callable[[Floats], float]
    rows: float  # how many it stands on


def _loss(likelihood: Callable[[Floats], Floats], weights: Any) -> Loss:
    weights = np.asarray(weights, float)
    if not len(weights):
        return Loss(lambda _: 0.0, 0.0)
    return Loss(lambda vector: -float(weights @ np.log(likelihood(vector) + _FLOOR)), weights.sum())


def ranking_loss(texts: Sequence[ScoredText]) -> Loss:
    known = [text for text in texts if text.agent is not None]
    rows = [(text, *way) for text in known for way in _WAYS]
    # The logits are linear in the weights, so each weight's feature is what it gives alone.
    alone = [RankingWeights(*unit) for unit in np.eye(len(RankingWeights._fields)).tolist()]

    def features_of(text: ScoredText, no_lexicon: bool) -> list[Floats]:
        say = 0.0 if no_lexicon else 1 - text.model.reader.foreign_share(text.by_encoder)
        return [ranking_logits(weights, text.by_encoder, say) for weights in alone]

    features = np.array([features_of(text, no_lexicon) for text, no_lexicon, _ in rows])
    labels = np.arange(len(rows)), [text.agent for text, _, _ in rows]

    def likelihood(vector: Floats) -> Floats:
        found: Floats = softmax(vector @ features, axis=1)[labels]
        return found

    return _loss(likelihood, [share for _, _, share in rows])


def text_losses(
    texts: Sequence[ScoredText], confidence: Confidence, source: str
) -> tuple[Loss, Loss]:
    """Return the losses of the odds that some agent fits, and of those that it is the first."""
    readers: dict[int, TextReader] = {}
    rows = []
    for text in texts:
        if scores := text.by_student if source == "student" else text.by_encoder:
            if id(text.model) not in readers:
                readers[id(text.model)] = text.model.reader_with(confidence)
            for no_lexicon, share in _WAYS:
                first, *_, features = readers[id(text.model)].rank(scores, no_lexicon=no_lexicon)
                rows.append(
                    (features, text.agent is not None, first == text.agent, share * text.weight)
                )

    def logistic(chosen: Sequence[tuple[Any, ...]], column: int) -> Loss:
        features = np.array([row[0] for row in chosen])
        signs = np.array([1.0 if row[column] else -1.0 for row in chosen])
        return _loss(lambda vector: expit(signs * (features @ vector)), [row[3] for row in chosen])

    return logistic(rows, 1), logistic([row for row in rows if row[1]], 2)


def message_losses(folds: Sequence[HeldOut], confidence: Confidence) -> Loss:
    """The vector holds the weights of `candidate`, and then those of `message`."""
    candidates, messages, outcomes, in_scope = [], [], [], []
    for fold in folds:
        model = fold.with_confidence(confidence).model
        for case in (*fold.logged[: _MAX_CASES // len(folds)], *fold.surrounded):
            if len(case.turns) > 1 or not (tagged := model.tagger.tag(case.text, None)).candidates:
                continue
            features = np.full((MAX_CANDIDATES, len(CandidateFeatures._fields)), np.nan)
            outcome = np.zeros(MAX_CANDIDATES)
            for place, ask in enumerate(tagged.candidates):
                reading = model.read_text(ask.text)
                features[place] = candidate_features(ask, reading)
                outcome[place] = (
                    reading.in_scope if case.agent is None else reading.probabilities[case.agent]
                )
            candidates.append(features)
            messages.append(message_features(tagged))
            outcomes.append(outcome)
            in_scope.append(case.agent is not None)
    of_candidates, of_messages, found = map(np.array, (candidates, messages, outcomes))

    def likelihood(vector: Floats) -> Floats:
        first, second = np.split(vector, [of_candidates.shape[2]])
        shares = softmax(np.nan_to_num(of_candidates @ first, nan=-np.inf), axis=1)
        routed = expit(of_messages @ second) * (shares * found).sum(1)
        of_label: Floats = np.where(in_scope, routed, 1 - routed)
        return of_label

    return _loss(likelihood, np.ones(len(found)))


def turn_loss(folds: Sequence[HeldOut], confidence: Confidence) -> Loss:
    rows = []
    for fold in folds:
        model = fold.with_confidence(confidence).model
        logged = [case for case in fold.logged if len(case.turns) > 1][: _MAX_CASES // len(folds)]
        for case in (*logged, *(case for case in fold.surrounded if len(case.turns) > 1)):
            last = len(case.turns) - 1
            tagged = model.tagger.tag(case.text, question_before(case.turns, last))
            if tagged.candidates and model.stays(message := model.read_message(tagged)) < 1:
                earlier = model.before(case.turns, last).probabilities
                label = -1 if case.agent is None else case.agent
                rows.append((turn_features(message), message.probabilities, earlier, label))
    features, own, before, labels = (np.array([row[column] for row in rows]) for column in range(4))

    def likelihood(vector: Floats) -> Floats:
        mixed = with_earlier(own, before, expit(features @ vector[:-1])[:, None], vector[-1])
        of_label: Floats = np.where(
            labels < 0, 1 - mixed.sum(1), mixed[np.arange(len(rows)), labels]
        )
        return of_label

    return _loss(likelihood, np.ones(len(rows)))
