"""Fitting the fast path on held-out rows, as far as it costs no accuracy."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import roc_auc_score

from router_model.agents.examples import Examples
from router_model.bundle.contents import Agent
from router_model.model.agent_vectors import request_counts
from router_model.model.arrays import Floats
from router_model.model.classifier import NO_AGENT_COSINE, FastPath, Scores, agents_near
from router_model.model.model import Model
from training.calibrate.folds import HeldOut
from training.calibrate.texts import ScoredText, scored_texts
from training.data.checks import FEW_ROWS
from training.options import DEFAULT_OUT_OF_SCOPE_SHARE

TOLERATED_LOSS = 0.001  # of top-1 and of AUROC
MIN_HELD_OUT = 100

_MIN_SHARE = 0.15  # with fewer easy requests, the student would cost more time than it saves
_TRIED = 100  # values of each limit


@dataclass(frozen=True)
class FittedFastPath:
    fast_path: FastPath
    easy_share: float  # of held-out rows, mixed with out-of-scope texts


class _Answers(NamedTuple):
    """By text. All are NaN where the student has no scores."""

    is_right: Floats
    confidence: Floats
    in_scope: Floats


def fit_fast_path(folds: Sequence[HeldOut], threshold: float) -> FittedFastPath | None:
    """Find how sure, of an agent or of none, the student must be to stand in for the encoder."""
    texts = scored_texts(folds, DEFAULT_OUT_OF_SCOPE_SHARE)
    inside = np.array([text.agent is not None for text in texts])
    if (count := int(inside.sum())) < MIN_HELD_OUT:
        return None
    fast = _answers(texts, [text.by_student for text in texts])
    full = _answers(texts, [text.by_encoder for text in texts])
    weights = np.array([text.weight for text in texts])

    def auroc(confidence: Floats) -> float:
        return float(roc_auc_score(inside, confidence, sample_weight=weights))

    full_auroc = auroc(full.confidence)

    def easy_on(path: FastPath) -> Any:
        return (fast.confidence >= path.min_confidence) | (fast.in_scope < path.max_in_scope)

    def widest(paths: Iterable[FastPath], tolerated: float) -> FastPath | None:
        def costs_little(path: FastPath) -> bool:
            easy = easy_on(path)
            lost = (full.is_right - fast.is_right)[easy]
            # That gains and losses cancel out may be luck.
            return bool(
                max(lost.sum(), np.abs(lost).sum() / 2) <= tolerated * count
                and full_auroc - auroc(np.where(easy, fast.confidence, full.confidence))
                <= tolerated
            )

        return next(reversed([*takewhile(costs_little, paths)]), None)

    # Halfway from the threshold to 0 and to 1, so that the student decides nothing in doubt.
    unlikely = _spread(fast.in_scope[fast.in_scope <= min(threshold, 0.5) / 2])
    refusing = widest((FastPath(math.inf, (), most) for most in unlikely), TOLERATED_LOSS / 2)
    most = refusing.max_in_scope if refusing else 0.0
    sure = _spread(fast.confidence[inside & (fast.confidence >= (1 + threshold) / 2)])
    path = widest((FastPath(least, (), most) for least in reversed(sure)), TOLERATED_LOSS)
    if path is None or (share := float(np.average(easy_on(path), weights=weights))) < _MIN_SHARE:
        return None
    return FittedFastPath(path, share)


def _spread(values: Floats) -> list[float]:
    """Return the values to try, in ascending order."""
    ordered: list[float] = np.sort(values).tolist()
    return ordered[:: 1 + len(ordered) // _TRIED]


def _answers(texts: Sequence[ScoredText], scores: Sequence[Scores | None]) -> _Answers:
    rows = np.full((len(texts), len(_Answers._fields)), np.nan)
    for row, text, found in zip(rows, texts, scores, strict=True):
        if found:
            reading = text.model.reader.read(found)
            row[:] = reading.first == text.agent, reading.confidence, reading.in_scope
    return _Answers(*rows.T)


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
