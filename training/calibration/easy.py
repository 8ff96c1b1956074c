"""Fitting the fast path on held-out rows, as far as it costs no accuracy."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from sklearn.metrics import roc_auc_score

from router_model.arrays import Floats, Integers
from router_model.bundle import Agent
from router_model.calibration import NO_AGENT_COSINE, Calibration, Evidence
from router_model.fast_path import MAX_CHARACTERS, FastPath, agents_near
from router_model.model import Model
from training.calibration.fit import standing_alone
from training.calibration.strangers import strangers_of
from training.calibration.trial import Case
from training.learning.lessons import Lesson, request_counts
from training.logs.checks import FEW_ROWS
from training.options import DEFAULT_OUT_OF_SCOPE_SHARE

TOLERATED_LOSS = 0.001  # of top-1 and of AUROC
MIN_HELD_OUT = 100

_MIN_SHARE = 0.15  # with fewer easy requests, the student would cost more time than it saves
# Logs hold few off-topic rows, so they cannot show what a lower floor lets in. On validation
# rows, off-topic requests began to cost AUROC below this ease.
_MIN_EASE = 4.5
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

    An easy request's confidence reaches `threshold`, so the fast path never refuses one.
    """
    alone = standing_alone(cases)
    known = [case for case in alone if case.agent is not None]
    if (count := len(known)) < MIN_HELD_OUT or known[0].evidence.guess is None:
        return None
    strangers = strangers_of(alone, off_topic)
    texts = [*(case.evidence for case in known), *(evidence for evidence, _ in strangers)]
    odds = DEFAULT_OUT_OF_SCOPE_SHARE / (1 - DEFAULT_OUT_OF_SCOPE_SHARE)
    weights = np.append(np.ones(count), [odds * count * weight for _, weight in strangers])
    fast_path = FastPath(floor=np.inf)
    eases, chances = _weighed(fast_path, texts, calibration)
    eases[:count][[len(case.row.text) > MAX_CHARACTERS for case in known]] = -np.inf
    fast, full = _Answers.of(chances), _Answers.of(list(map(calibration.chances, texts)))
    labels = np.array([case.agent for case in known])
    lost = (full.agent[:count] == labels).astype(int) - (fast.agent[:count] == labels)

    def auroc(easy: Integers) -> float:
        given = np.where(easy, fast.confidence, full.confidence)
        return float(roc_auc_score(np.arange(len(given)) < count, given, sample_weight=weights))

    refused = [at for at in off_topic if calibration.chances(at).max() < threshold]
    lowest = max([_MIN_EASE, *np.nextafter(_weighed(fast_path, refused, calibration)[0], np.inf)])
    own = np.sort(eases[:count])
    floors = np.append(lowest, own[own > lowest][:: 1 + count // _FLOORS])
    least_auroc = auroc(np.zeros(len(texts), bool)) - TOLERATED_LOSS
    for floor in floors.tolist():
        easy = eases >= floor
        changed = lost[easy[:count]]
        if (share := len(changed) / count) < _MIN_SHARE:
            break
        if (
            fast.confidence[easy].min() >= threshold
            # That gains and losses cancel out may be luck.
            and max(changed.sum(), np.abs(changed).sum() / 2) <= TOLERATED_LOSS * count
            and auroc(easy) >= least_auroc
        ):
            return Fitted(replace(fast_path, floor=floor), share)
    return None


def _weighed(
    fast_path: FastPath, texts: Sequence[Evidence], calibration: Calibration
) -> tuple[Floats, list[Floats]]:
    """Each text's ease and chances, were there no floor."""
    eases, chances = np.full(len(texts), -np.inf), [np.zeros_like(at.wording) for at in texts]
    for at, seen in enumerate(texts):
        assert seen.guess is not None
        if found := fast_path.weighed(
            seen.text, seen.guess, seen.wording, seen.novelty, calibration
        ):
            eases[at], chances[at] = found
    return eases, chances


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
