"""Fitting the fast path to the full model on held-out rows, as far as it costs no accuracy."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from router_model.arrays import Floats
from router_model.bundle import Agent
from router_model.calibration import Calibration, Evidence
from router_model.fast_path import FastPath, ease, standing
from router_model.model import Model
from training.calibration.fit import standing_alone
from training.calibration.strangers import strangers_of
from training.calibration.trial import Case
from training.learning.lessons import Lesson, request_counts
from training.logs.checks import FEW_ROWS
from training.options import DEFAULT_OUT_OF_SCOPE_SHARE

TOLERATED_LOSS = 0.001  # of top-1 and of AUROC

_MIN_ROWS = 100
_MIN_SHARE = 0.1  # fewer easy requests would not be worth a second way of deciding
_MIN_EASE = 4.0  # a few hundred rows may show no mistake even where one in a hundred is made
_FLATTER = 0.75  # on validation rows, mistakes thinned out more slowly than doubt, by this power
_NEARLY_EASY = 0.85  # rows down to this confidence show how often words mislead
_PRIOR = np.array([-3.2, 2.3, 2.6])  # bias, score and lead
_PRIOR_WEIGHT = 0.2
_SUSPECT = -1.0  # a logit
# On validation rows, real off-topic requests passed up to twice as often as near misses did.
_UNDERCOUNT = 2
_FLOORS = 100
_TINY = 1e-9


@dataclass(frozen=True)
class Fitted:
    fast_path: FastPath
    easy_share: float  # of held-out rows


@dataclass(frozen=True)
class _Seen:
    """For each text, what the two ways make of it."""

    standings: Floats  # 1, score, lead
    novelty: Floats
    by_words: Floats  # the first agent
    by_encoder: Floats
    encoders_confidence: Floats  # in its own first agent
    encoders_agreement: Floats  # its confidence in the words' first agent

    @classmethod
    def of(cls, texts: Sequence[Evidence], calibration: Calibration) -> "_Seen":
        firsts, scores, leads = map(
            np.array, zip(*(standing(at.wording) for at in texts), strict=True)
        )
        chances = np.array([calibration.chances(evidence) for evidence in texts])
        standings = np.column_stack([np.ones(len(texts)), scores, leads])
        agreement = chances[np.arange(len(texts)), firsts]
        novelty = np.array([evidence.novelty for evidence in texts])
        return cls(standings, novelty, firsts, chances.argmax(1), chances.max(1), agreement)


def fit_fast_path(
    cases: Sequence[Case], off_topic: Sequence[Evidence], calibration: Calibration, threshold: float
) -> Fitted | None:
    """An easy request's confidence reaches `threshold`, so the fast path never refuses one."""
    alone = standing_alone(cases)
    known = [case for case in alone if case.agent is not None]
    if (count := len(known)) < _MIN_ROWS:
        return None
    # The shipped off-topic texts share few words with the logs, so they would flatter the check.
    strangers = strangers_of(alone, ())
    seen = _Seen.of([*(at.evidence for at in known), *(at for at, _ in strangers)], calibration)
    odds = DEFAULT_OUT_OF_SCOPE_SHARE / (1 - DEFAULT_OUT_OF_SCOPE_SHARE)
    weights = np.append(np.ones(count), [odds * count * weight for _, weight in strangers])
    fast_path = _imitation(seen, weights, 1 - calibration.slip)
    logits = fast_path.logit(*seen.standings.T[1:])
    confidence, eases = (
        np.array(list(map(fast_path.confidence, logits))),
        ease(logits, seen.novelty),
    )
    labels = np.array([case.agent for case in known])
    lost = (seen.by_encoder[:count] == labels).astype(float) - (seen.by_words[:count] == labels)
    own, expected = eases[:count], _expected_loss(expit(logits[:count]), lost)

    def auroc(floor: float) -> float:
        given = np.where(eases >= floor, confidence, seen.encoders_confidence)
        return float(roc_auc_score(np.arange(len(given)) < count, given, sample_weight=weights))

    off_topic_eases = [
        ease(fast_path.logit(*standing(at.wording)[1:]), at.novelty) for at in off_topic
    ]
    # A stranger that passes may come to outrank every row. No luck elsewhere is set against that.
    ranks = np.sort(seen.encoders_confidence[:count]).searchsorted(seen.encoders_confidence[count:])
    harm = _UNDERCOUNT * (1 - ranks / count) * weights[count:] / weights[count:].sum()
    least_auroc = auroc(np.inf) - TOLERATED_LOSS
    for floor in np.quantile(own, np.linspace(0, 1 - _MIN_SHARE, _FLOORS)).tolist():
        easy = own >= floor
        if (
            floor >= _MIN_EASE
            and fast_path.confidence(floor) >= threshold
            and max(lost[easy].sum(), expected[easy].sum()) <= TOLERATED_LOSS * count
            and floor > max(off_topic_eases, default=-np.inf)
            and harm[eases[count:] >= floor].sum() <= TOLERATED_LOSS
            and auroc(floor) >= least_auroc
        ):
            return Fitted(replace(fast_path, floor=floor), float(easy.mean()))
    return None


def _imitation(seen: _Seen, weights: Floats, ceiling: float) -> FastPath:
    """A logistic regression on the full model's confidence, which says more than a label does."""
    wanted = np.minimum(seen.encoders_agreement / ceiling, 1)

    def surprise(numbers: Floats) -> float:
        given = expit(seen.standings @ numbers)
        fit = wanted * np.log(given + _TINY) + (1 - wanted) * np.log(1 - given + _TINY)
        return float(_PRIOR_WEIGHT * np.square(numbers - _PRIOR).sum() - weights @ fit)

    bias, score_weight, lead_weight = minimize(surprise, _PRIOR).x.tolist()
    return FastPath(bias, score_weight, lead_weight, ceiling, floor=np.inf)


def _expected_loss(sureness: Floats, lost: Floats) -> Floats:
    """For each row. The easiest rows hold too few mistakes to count, so they get a share of all.

    That gains and losses cancel out may be luck, and so may the absence of both.
    """
    near = sureness >= _NEARLY_EASY
    total = 1 + max(lost[near].sum(), np.abs(lost[near]).sum() / 3)
    risk = (1 - sureness) ** _FLATTER
    expected: Floats = total * risk / max(risk[near].sum(), 1)
    return expected


def guarded(
    fast_path: FastPath, model: Model, agents: Sequence[Agent], lessons: Sequence[Lesson]
) -> FastPath:
    """Bar the agents about which held-out rows say too little."""
    head, count = model.head, len(agents)
    asked = request_counts(lessons, count)
    few = asked < FEW_ROWS
    risky = {at for at, agent in enumerate(agents) if agent.threshold or few[at]}
    # The lexicon has not learned `not_good_at`, and may take such a line for the agent's work.
    for lesson in lessons:
        if lesson.kind == "declined":
            first, score, lead = standing(model.lexicon.scores(lesson.text, count))
            if first == lesson.agent and fast_path.logit(score, lead) > _SUSPECT:
                risky.add(first)
    barred = replace(fast_path, barred=tuple(risky))
    return barred.wary_of(head.examples[few[head.example_agents]], head)
