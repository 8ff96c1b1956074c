"""Fitting the fast path on held-out rows, as far as it costs no accuracy."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.metrics import roc_auc_score

from router_model.agents.examples import Examples
from router_model.bundle.contents import Agent
from router_model.model.agent_vectors import request_counts
from router_model.model.arrays import Floats, Integers
from router_model.model.calibration import NO_AGENT_COSINE, Calibration, Scores
from router_model.model.classifier import Model
from router_model.model.fast_path import MAX_CHARACTERS, FastPath, agents_near
from training.calibrate.confidence import context_free
from training.calibrate.folds import Cases, out_of_scope_sample
from training.data.checks import FEW_ROWS
from training.options import DEFAULT_OUT_OF_SCOPE_SHARE

TOLERATED_LOSS = 0.001  # of top-1 and of AUROC
MIN_HELD_OUT = 100

_MIN_SHARE = 0.15  # with fewer easy requests, the student would cost more time than it saves
# Logs hold few off-topic rows, so they cannot show what a lower minimum lets in. On validation
# rows, off-topic requests began to cost AUROC when it lay further than this below the maximum.
_MAX_CONFIDENCE_GAP = 0.018
_CUT_OFFS = 100


@dataclass(frozen=True)
class FittedFastPath:
    fast_path: FastPath
    easy_share: float  # of held-out rows


@dataclass(frozen=True)
class _Predictions:
    """The first agent and the confidence for each text, from the student or the encoder."""

    agent: Integers
    confidence: Floats

    @classmethod
    def of(cls, probabilities: Sequence[Floats]) -> "_Predictions":
        return cls(np.argmax(probabilities, axis=1), np.max(probabilities, axis=1))


def fit_fast_path(
    cases: Cases,
    off_topic: Sequence[Scores],
    calibration: Calibration,
    threshold: float,
) -> FittedFastPath | None:
    """The scores must hold the student's predictions.

    `min_confidence` lies so far above `threshold` that no easy or capped request is refused.
    """
    alone = context_free(cases)
    known = [case for case in alone if case.agent is not None]
    if (count := len(known)) < MIN_HELD_OUT or known[0].scores.student is None:
        return None
    outliers = out_of_scope_sample(alone, off_topic)
    texts = [*(case.scores for case in known), *(scores for scores, _ in outliers)]
    odds = DEFAULT_OUT_OF_SCOPE_SHARE / (1 - DEFAULT_OUT_OF_SCOPE_SHARE)
    weights = np.append(np.ones(count), [odds * count * weight for _, weight in outliers])
    highest = calibration.max_confidence(len(texts[0].lexical))
    widest = FastPath(max(highest * (1 - _MAX_CONFIDENCE_GAP), (highest + threshold) / 2))
    encoded = list(map(calibration.probabilities, texts))
    fast, full = _predictions(widest, texts, calibration), _Predictions.of(encoded)
    fast.confidence[:count][[len(case.row.text) > MAX_CHARACTERS for case in known]] = 0
    labels, in_scope = np.array([case.agent for case in known]), np.arange(len(texts)) < count
    lost = (full.agent[:count] == labels).astype(int) - (fast.agent[:count] == labels)

    def auroc(confidence: Floats) -> float:
        return float(roc_auc_score(in_scope, confidence, sample_weight=weights))

    lowest = widest.min_confidence
    if refused := [text for text in off_topic if calibration.probabilities(text).max() < threshold]:
        misled = _predictions(widest, refused, calibration).confidence.max()
        lowest = max(lowest, np.nextafter(misled, 1))
    own = np.sort(fast.confidence[:count])
    least_auroc = auroc(full.confidence) - TOLERATED_LOSS
    for min_confidence in np.append(lowest, own[own > lowest][:: 1 + count // _CUT_OFFS]).tolist():
        easy = fast.confidence >= min_confidence
        changed = lost[easy[:count]]
        if (share := len(changed) / count) < _MIN_SHARE:
            break
        # That gains and losses cancel out may be luck.
        if max(changed.sum(), np.abs(changed).sum() / 2) > TOLERATED_LOSS * count:
            continue
        fast_path = FastPath(min_confidence)
        capped = _Predictions.of([fast_path.capped(one, calibration) for one in encoded])
        if auroc(np.where(easy, fast.confidence, capped.confidence)) >= least_auroc:
            return FittedFastPath(fast_path, share)
    return None


def _predictions(path: FastPath, texts: Sequence[Scores], calibration: Calibration) -> _Predictions:
    """Return the student's predictions, with a confidence of 0 where the text is not easy."""

    def probabilities_of(seen: Scores) -> Floats:
        assert seen.student is not None
        easy = path.probabilities(
            seen.text, seen.student.copy, seen.lexical, seen.oov_rate, calibration
        )
        return np.zeros(len(seen.lexical)) if easy is None else easy

    return _Predictions.of(list(map(probabilities_of, texts)))


def risky_agents(model: Model, agents: Sequence[Agent], examples: Examples) -> set[int]:
    """Return the agents that held-out rows say too little about to allow the fast path."""
    head = model.head
    few = request_counts(examples, len(agents)) < FEW_ROWS
    risky = {index for index, agent in enumerate(agents) if agent.threshold or few[index]}
    # The student has met a `not_good_at` line only in the file's own words.
    for example in examples:
        if example.kind == "negative" and model.student:
            predicted = model.student.embed(example.text)
            if predicted.argmax() == example.agent and predicted.max() > NO_AGENT_COSINE:
                risky.add(example.agent)
    return risky | agents_near(head.exemplars[few[head.exemplar_agents]], head)
