"""Fitting the confidence's weights on held-out rows, one model after the other."""

from collections.abc import Iterator, Sequence

import numpy as np

from router_model.model.arrays import Floats, logit
from router_model.model.confidence import (
    FEATURES,
    Scores,
    log_shares,
    message_features,
    prior,
    ranking_logits,
    turn_features,
    view_features,
)
from training import settings
from training.calibrate.held_out import (
    Calibration,
    Case,
    Fold,
    ScoredText,
    ambiguous_texts,
    scored_texts,
)
from training.calibrate.logit import Choice, binary, fit_logit

_MIN_SHARE = 0.001  # even where none is expected, gibberish must not be answered with confidence
_RIVALS = 15  # agents that a row's own is ranked against
_CONTEXT_SPREAD = 1.0


def calibrate(folds: Sequence[Fold], share: float) -> Calibration:
    """`share` is the part of the traffic that is expected to be out of scope."""
    confidence, texts = prior(), texts_of(folds)
    for model, names in FEATURES.items():
        mean = np.array(prior().vectors[model])
        found = choices(model, [fold.calibrated(Calibration(confidence)) for fold in folds], texts)
        fitted = fit_logit(found, mean, 1 + np.abs(mean) / 4, settings.PRIOR_ROWS)
        confidence = confidence.updated(model, **dict(zip(names, fitted.tolist(), strict=True)))
    # The fit assumes the default share. Another one multiplies the odds of being out of scope.
    shift = logit(max(share, _MIN_SHARE)) - logit(settings.DEFAULT_OUT_OF_SCOPE_SHARE)
    for model in ("encoder_scope", "words_scope"):
        confidence = confidence.updated(model, bias=confidence.weights[model]["bias"] - shift)
    folds = [fold.calibrated(Calibration(confidence)) for fold in folds]
    return Calibration(confidence, _context_weights(folds))


def texts_of(folds: Sequence[Fold]) -> list[ScoredText]:
    return [*scored_texts(folds, settings.DEFAULT_OUT_OF_SCOPE_SHARE), *ambiguous_texts(folds)]


def choices(model: str, folds: Sequence[Fold], texts: Sequence[ScoredText]) -> Iterator[Choice]:
    """Yield one model's rows. Their features depend on the weights of the models before it."""
    basis, _, of_text = model.partition("_")
    if not of_text:
        of_case = {"view": _view, "message": _message, "turn": _turn}.get(model, _conversation)
        yield from (
            one
            for fold in folds
            for case in fold.with_off_topic_turns
            for one in of_case(fold, case)
        )
        return
    for text in texts:
        for scores, weight in _variants(text, basis):
            if of_text == "ranking" and text.agent is not None and text.weight == 1:
                # The logits are linear in the weights, so a feature is what its weight gives alone.
                units = np.eye(len(FEATURES[model])).tolist()
                features = np.column_stack([ranking_logits(unit, scores) for unit in units])
                logits = features @ prior().vectors[model]
                yield _among_rivals(features, logits, text.agent)._replace(weight=weight)
            elif of_text == "scope" or (of_text == "agent" and text.agent is not None):
                first, _, of_first = folds[0].model.confidence.rank(scores)
                holds = text.agent is not None if of_text == "scope" else text.agent == first
                yield binary(of_first, holds, not holds, weight)


def _variants(text: ScoredText, basis: str) -> Iterator[tuple[Scores, float]]:
    scores, share = text.scores, settings.NO_LEXICON_SHARE
    if basis == "encoder":
        yield scores, (1 - share) * text.weight
        yield scores._replace(lexicon_weight=0.0), share * text.weight
    elif scores.is_like_the_logs:
        yield scores.without_encoder(), text.weight


def _among_rivals(features: Floats, logits: Floats, agent: int) -> Choice:
    rivals = [one for one in np.argsort(-logits)[:_RIVALS].tolist() if one != agent]
    options = [agent, *rivals]
    return Choice(features[options], np.equal(options, agent))


def _of_label(probabilities: Floats, agent: int | None) -> float:
    return float(1 - probabilities.sum() if agent is None else probabilities[agent])


def _view(fold: Fold, case: Case) -> Iterator[Choice]:
    if case.stands_alone and len((message := fold.conversation(case).message(0)).views) > 1:
        estimates = list(map(fold.model.confidence.of_text, message.views))
        outcomes = [_of_label(estimate.probabilities, case.agent) for estimate in estimates]
        yield Choice(view_features(message, estimates), outcomes)


def _message(fold: Fold, case: Case) -> Iterator[Choice]:
    if case.stands_alone and (message := fold.conversation(case).message(0)).views:
        asked = fold.model.confidence.of_message(message).of_view.probabilities
        yield binary(message_features(message), _of_label(asked, case.agent), case.agent is None)


def _turn(fold: Fold, case: Case) -> Iterator[Choice]:
    conversation, last = fold.conversation(case), len(case.row.turns) - 1
    if not case.stands_alone and (message := conversation.message(last)).views:
        estimate = fold.model.confidence.of_message(message)
        if fold.model.confidence.continuation(message, estimate) < 1:
            options = conversation.before(last).probabilities, estimate.probabilities
            if_continued, if_new = (_of_label(option, case.agent) for option in options)
            yield binary(turn_features(message, estimate), if_continued, if_new)


def _conversation(fold: Fold, case: Case) -> Iterator[Choice]:
    conversation, last = fold.conversation(case), len(case.row.turns) - 1
    if last and (features := conversation.features(conversation.after(last))) is not None:
        label = len(features) - 1 if case.agent is None else case.agent
        yield _among_rivals(features, features @ prior().vectors["conversation"], label)


def _context_weights(folds: Sequence[Fold]) -> dict[str, tuple[float, ...]]:
    """The prior is that a field says nothing, so one of random values gets next to no weight."""
    if not (fields := list(folds[0].model.context.values)):
        return {}
    found = []
    for fold in folds:
        model = fold.model
        for row, agent, current in fold.cases:
            alone = model.predict(row.turns, current)
            known = model.context.known(row.context_values)
            if agent is not None and known and alone.scores and alone.scores.embedding is not None:
                ratios = np.zeros((len(alone.probabilities), len(fields), 2))
                for name, value in known:
                    ratios[:, fields.index(name)] = model.context.log_ratios(
                        name, value, alone.scores.embedding, model.head
                    )
                logits = log_shares(alone.probabilities)
                table = np.column_stack([logits, ratios.reshape(len(logits), -1)])
                options, outcomes, *_ = _among_rivals(table, logits, agent)
                found.append(Choice(options[:, 1:], outcomes, offsets=options[:, 0]))
    zeros = np.zeros(2 * len(fields))
    weights = fit_logit(found, zeros, zeros + _CONTEXT_SPREAD, 0).clip(0).reshape(-1, 2).tolist()
    return dict(zip(fields, map(tuple, weights), strict=True))
