"""Fitting the fast path on held-out rows, as far as it costs no accuracy."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.metrics import roc_auc_score

from router_model.bundle.contents import Agent
from router_model.model.arrays import Floats, Integers
from router_model.model.calibration import NO_AGENT_COSINE, Calibration, Evidence
from router_model.model.classifier import Model
from router_model.model.fast_path import MAX_CHARACTERS, FastPath, agents_near
from training.calibrate.confidence import standing_alone
from training.calibrate.folds import Case
from training.calibrate.out_of_scope import strangers_of
from training.data.checks import FEW_ROWS
from training.fit.examples import Lesson, request_counts
from training.options import DEFAULT_OUT_OF_SCOPE_SHARE

TOLERATED_LOSS = 0.001  # of top-1 and of AUROC
MIN_HELD_OUT = 100

_MIN_SHARE = 0.15  # with fewer easy requests, the student would cost more time than it saves
# Logs hold few off-topic rows, so they cannot show what a lower floor lets in. On validation
# rows, off-topic requests began to cost AUROC with more doubt than this.
_MAX_DOUBT = 0.018
_FLOORS = 100


@dataclass(frozen=True)
class Fitted:
    fast_path: FastPath
    easy_share: float  # of held-out rows


@dataclass(frozen=True)
class _Answers:
    """To each text, by one of the two ways."""

    agent: Integers
    confidence: Floats

    @classmethod
    def of(cls, chances: Sequence[Floats]) -> "_Answers":
        return cls(np.argmax(chances, axis=1), np.max(chances, axis=1))


def fit_fast_path(
    cases: Sequence[Case], off_topic: Sequence[Evidence], calibration: Calibration, threshold: float
) -> Fitted | None:
    """The evidence must hold the student's guesses.

    The floor lies so far above `threshold` that neither an easy nor a tempered request is refused.
    """
    alone = standing_alone(cases)
    known = [case for case in alone if case.agent is not None]
    if (count := len(known)) < MIN_HELD_OUT or known[0].evidence.guess is None:
        return None
    strangers = strangers_of(alone, off_topic)
    texts = [*(case.evidence for case in known), *(evidence for evidence, _ in strangers)]
    odds = DEFAULT_OUT_OF_SCOPE_SHARE / (1 - DEFAULT_OUT_OF_SCOPE_SHARE)
    weights = np.append(np.ones(count), [odds * count * weight for _, weight in strangers])
    ceiling = calibration.ceiling(len(texts[0].wording))
    widest = FastPath(floor=max(ceiling * (1 - _MAX_DOUBT), (ceiling + threshold) / 2))
    encoded = list(map(calibration.chances, texts))
    fast, full = _fast_answers(widest, texts, calibration), _Answers.of(encoded)
    fast.confidence[:count][[len(case.row.text) > MAX_CHARACTERS for case in known]] = 0
    labels = np.array([case.agent for case in known])
    lost = (full.agent[:count] == labels).astype(int) - (fast.agent[:count] == labels)

    def auroc(confidence: Floats) -> float:
        return float(
            roc_auc_score(np.arange(len(texts)) < count, confidence, sample_weight=weights)
        )

    lowest = widest.floor
    if refused := [at for at in off_topic if calibration.chances(at).max() < threshold]:
        misled = _fast_answers(widest, refused, calibration).confidence.max()
        lowest = max(lowest, np.nextafter(misled, 1))
    own = np.sort(fast.confidence[:count])
    least_auroc = auroc(full.confidence) - TOLERATED_LOSS
    for floor in np.append(lowest, own[own > lowest][:: 1 + count // _FLOORS]).tolist():
        easy = fast.confidence >= floor
        changed = lost[easy[:count]]
        if (share := len(changed) / count) < _MIN_SHARE:
            break
        # That gains and losses cancel out may be luck.
        if max(changed.sum(), np.abs(changed).sum() / 2) > TOLERATED_LOSS * count:
            continue
        fast_path = FastPath(floor)
        tempered = _Answers.of([fast_path.tempered(chances, calibration) for chances in encoded])
        if auroc(np.where(easy, fast.confidence, tempered.confidence)) >= least_auroc:
            return Fitted(fast_path, share)
    return None


def _fast_answers(path: FastPath, texts: Sequence[Evidence], calibration: Calibration) -> _Answers:
    """With a confidence of 0 where the text is not easy."""

    def chances_of(seen: Evidence) -> Floats:
        assert seen.guess is not None
        easy = path.chances(seen.text, seen.guess.copy, seen.wording, seen.novelty, calibration)
        return np.zeros(len(seen.wording)) if easy is None else easy

    return _Answers.of(list(map(chances_of, texts)))


def risky_agents(model: Model, agents: Sequence[Agent], lessons: Sequence[Lesson]) -> set[int]:
    """Those about which held-out rows say too little to let them take the fast path."""
    head = model.head
    few = request_counts(lessons, len(agents)) < FEW_ROWS
    risky = {at for at, agent in enumerate(agents) if agent.threshold or few[at]}
    # The student has met a `not_good_at` line only in the file's own words.
    for lesson in lessons:
        if lesson.kind == "declined" and model.student:
            guess = model.student.embed(lesson.text)
            if guess.argmax() == lesson.agent and guess.max() > NO_AGENT_COSINE:
                risky.add(lesson.agent)
    return risky | agents_near(head.examples[few[head.example_agents]], head)
