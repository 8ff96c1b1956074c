"""The figures of a report. One that has no rows to stand on is None."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.metrics import roc_auc_score

from training.evaluate.display import MEANINGS
from training.evaluate.outcomes import Outcome

BINS = 15

Metrics = dict[str, float | None]


@dataclass(frozen=True)
class AgentFigures:
    agent: str
    rows: int
    precision: float | None
    recall: float
    f1: float
    coverage: float


@dataclass(frozen=True)
class Bin:
    rows: int
    confidence: float
    accuracy: float


def metrics_of(outcomes: Sequence[Outcome]) -> Metrics:
    bins = reliability([(at.decision.confidence, at.right) for at in outcomes])
    both_kinds = len({outcome.in_scope for outcome in outcomes}) == 2
    figures = {name: _mean(hits) for name, hits in tallies_of(outcomes).items()} | {
        "macro_f1": _mean(figures.f1 for figures in by_agent(outcomes)),
        "calibration_error": calibration_error(bins),
        "latency_ms": float(np.median([at.milliseconds for at in outcomes])),
        "out_of_scope_auroc": _auroc(outcomes) if both_kinds else None,
    }
    return {name: figures[name] for name in MEANINGS}


def tallies_of(outcomes: Sequence[Outcome]) -> dict[str, list[bool]]:
    """For each figure that is a share of rows, whether each of its rows counts for it."""
    inside = [outcome for outcome in outcomes if outcome.in_scope]
    return {
        "accuracy": [at.right for at in inside],
        "top3_accuracy": [
            any(at.label == one.agent for one in at.decision.candidates[:3]) for at in inside
        ],
        "coverage": [at.routed for at in outcomes],
        "routed_precision": [at.right for at in outcomes if at.routed],
        "decision_accuracy": list(map(ends_well, outcomes)),
        "in_scope_routed_right": [at.routed and at.right for at in inside],
        "out_of_scope_refused": [not at.routed for at in outcomes if not at.in_scope],
        "baseline_rules_accuracy": [at.by_rules == at.label for at in inside],
        "baseline_tfidf_accuracy": [at.by_tfidf == at.label for at in inside],
    }


def ends_well(outcome: Outcome) -> bool:
    """Whether the whole decision, rules included, sent the row where it belongs."""
    if outcome.decision.agent == outcome.row.agent:
        return True
    return not outcome.in_scope and outcome.decision.source in ("default", "none")


def by_agent(outcomes: Sequence[Outcome]) -> list[AgentFigures]:
    """For the first candidate on in-scope rows, the weakest agent first."""
    inside = [outcome for outcome in outcomes if outcome.in_scope]
    labelled = Counter(at.label for at in inside)
    chosen = Counter(at.first for at in inside)
    right = Counter(at.label for at in inside if at.right)
    routed = Counter(at.label for at in inside if at.routed)
    figures = [
        AgentFigures(
            agent=agent,
            rows=rows,
            precision=right[agent] / chosen[agent] if chosen[agent] else None,
            recall=right[agent] / rows,
            f1=2 * right[agent] / (rows + chosen[agent]),
            coverage=routed[agent] / rows,
        )
        for agent, rows in labelled.items()
    ]
    return sorted(figures, key=lambda at: (at.f1, at.agent))


def reliability(answers: Sequence[tuple[float, bool]]) -> list[Bin]:
    """Answers as (confidence, right), in bins of equal width. Empty bins are left out."""
    confidence, right = np.array(answers, dtype=float).T
    places = np.minimum((confidence * BINS).astype(int), BINS - 1)
    members = (places == place for place in np.unique(places))
    return [
        Bin(int(at.sum()), float(confidence[at].mean()), float(right[at].mean())) for at in members
    ]


def calibration_error(bins: Sequence[Bin]) -> float:
    gaps = [abs(at.confidence - at.accuracy) for at in bins]
    return float(np.average(gaps, weights=[at.rows for at in bins]))


def coverage_curve(outcomes: Sequence[Outcome]) -> list[tuple[float, float, float]]:
    """(threshold, coverage, precision) for the model alone, at each threshold that routes a row."""
    confidence, right = np.array([(at.decision.confidence, at.right) for at in outcomes]).T
    reached = ((step / 100, confidence >= step / 100) for step in range(100))
    return [(t, float(at.mean()), float(right[at].mean())) for t, at in reached if at.any()]


def _auroc(outcomes: Sequence[Outcome]) -> float:
    scope = [at.in_scope for at in outcomes]
    return float(roc_auc_score(scope, [at.decision.confidence for at in outcomes]))


def _mean(values: Iterable[float]) -> float | None:
    found = list(values)
    return float(np.mean(found)) if found else None
