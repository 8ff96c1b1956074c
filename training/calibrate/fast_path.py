"""Fitting the fast path on held-out rows, as far as it costs no accuracy."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.metrics import roc_auc_score

from router_model.agents.examples import Examples
from router_model.bundle.contents import Agent
from router_model.model.agent_vectors import request_counts
from router_model.model.arrays import Floats, Integers
from router_model.model.classifier import NO_AGENT_COSINE, FastPath, Scores, agents_near
from router_model.model.model import Model
from training.calibrate.folds import HeldOut
from training.calibrate.texts import ScoredText, scored_texts
from training.data.checks import FEW_ROWS
from training.options import DEFAULT_OUT_OF_SCOPE_SHARE

TOLERATED_LOSS = 0.001  # of top-1 and of AUROC
MIN_HELD_OUT = 100

_MIN_SHARE = 0.15  # with fewer easy requests, the student would cost more time than it saves
_TRIED = 100  # values of the least confidence


@dataclass(frozen=True)
class FittedFastPath:
    fast_path: FastPath
    easy_share: float  # of held-out rows


def fit_fast_path(folds: Sequence[HeldOut], threshold: float) -> FittedFastPath | None:
    """Find the least confidence at which the student's answers can stand in for the encoder's."""
    texts = scored_texts(folds, DEFAULT_OUT_OF_SCOPE_SHARE)
    in_scope = np.array([text.agent is not None for text in texts])
    if (count := int(in_scope.sum())) < MIN_HELD_OUT:
        return None
    fast_agent, fast = _answers(texts, [text.by_student for text in texts])
    full_agent, full = _answers(texts, [text.by_encoder for text in texts])
    labels = np.array([-1 if text.agent is None else text.agent for text in texts])
    lost = ((full_agent == labels).astype(int) - (fast_agent == labels))[in_scope]

    def auroc(confidence: Floats) -> float:
        weights = [text.weight for text in texts]
        return float(roc_auc_score(in_scope, confidence, sample_weight=weights))

    least_auroc = auroc(full) - TOLERATED_LOSS
    # Halfway from the threshold to 1, so that the student decides nothing that is in doubt.
    own = np.sort(fast[in_scope & (fast >= (1 + threshold) / 2)])
    found = None
    for least in own[:: -1 - count // _TRIED].tolist():
        easy = fast >= least
        changed = lost[easy[in_scope]]
        # That gains and losses cancel out may be luck.
        if max(changed.sum(), np.abs(changed).sum() / 2) > TOLERATED_LOSS * count:
            break
        if auroc(np.where(easy, fast, full)) < least_auroc:
            break
        found = FittedFastPath(FastPath(least), len(changed) / count)
    return found if found and found.easy_share >= _MIN_SHARE else None


def _answers(
    texts: Sequence[ScoredText], scores: Sequence[Scores | None]
) -> tuple[Integers, Floats]:
    """Return each text's first agent and confidence, which is 0 where it has no scores."""
    probabilities = [
        text.model.reader.read(found).probabilities if found else 0 * text.by_encoder.similarity
        for text, found in zip(texts, scores, strict=True)
    ]
    return np.argmax(probabilities, axis=1), np.max(probabilities, axis=1)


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
