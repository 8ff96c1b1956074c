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
class AgentMetrics:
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


def metrics_of(outcomes: Sequence[Outcome], misroute_cost: float | None = None) -> Metrics:
    bins = reliability([(outcome.confidence, outcome.right) for outcome in outcomes])
    both_kinds = len({outcome.in_scope for outcome in outcomes}) == 2
    figures = {name: _mean(hits) for name, hits in hits_of(outcomes).items()} | {
        "macro_f1": _mean(figures.f1 for figures in by_agent(outcomes)),
        "calibration_error": calibration_error(bins),
        "latency_ms": float(np.median([outcome.milliseconds for outcome in outcomes])),
        "out_of_scope_auroc": _auroc(outcomes) if both_kinds else None,
        "cost": _mean(one.cost(misroute_cost) for one in outcomes) if misroute_cost else None,
    }
    return {name: figures[name] for name in MEANINGS}


def hits_of(outcomes: Sequence[Outcome]) -> dict[str, list[bool]]:
    """For each metric that is a share of rows, list whether each of its rows is a hit."""
    inside = [outcome for outcome in outcomes if outcome.in_scope]
    return {
        "accuracy": [outcome.right for outcome in inside],
        "top3_accuracy": [_among_first_three(outcome) for outcome in inside],
        "coverage": [outcome.routed for outcome in outcomes],
        "routed_precision": [outcome.right for outcome in outcomes if outcome.routed],
        "decision_accuracy": [outcome.ends_right for outcome in outcomes],
        "misroute_rate": [outcome.misrouted for outcome in outcomes],
        "in_scope_routed_right": [outcome.routed and outcome.right for outcome in inside],
        "out_of_scope_refused": [not one.routed for one in outcomes if not one.in_scope],
        "baseline_rules_accuracy": [outcome.by_rules in outcome.accepted for outcome in inside],
        "baseline_tfidf_accuracy": [outcome.by_tfidf in outcome.accepted for outcome in inside],
    }


def by_agent(outcomes: Sequence[Outcome]) -> list[AgentMetrics]:
    """Measure the first candidate on each agent's in-scope rows, and put the weakest first."""
    inside = [outcome for outcome in outcomes if outcome.in_scope]
    labelled = Counter(outcome.label for outcome in inside)
    chosen = Counter(outcome.label if outcome.right else outcome.first for outcome in inside)
    right = Counter(outcome.label for outcome in inside if outcome.right)
    routed = Counter(outcome.label for outcome in inside if outcome.routed)
    figures = [
        AgentMetrics(
            agent=agent,
            rows=rows,
            precision=right[agent] / chosen[agent] if chosen[agent] else None,
            recall=right[agent] / rows,
            f1=2 * right[agent] / (rows + chosen[agent]),
            coverage=routed[agent] / rows,
        )
        for agent, rows in labelled.items()
    ]
    return sorted(figures, key=lambda agent: (agent.f1, agent.agent))


def reliability(answers: Sequence[tuple[float, bool]]) -> list[Bin]:
    """Put (confidence, right) pairs into bins of equal width, and leave out empty bins."""
    confidence, right = np.array(answers, dtype=float).T
    places = np.minimum((confidence * BINS).astype(int), BINS - 1)
    members = ((confidence[places == place], right[places == place]) for place in np.unique(places))
    return [Bin(len(hits), float(claimed.mean()), float(hits.mean())) for claimed, hits in members]


def calibration_error(bins: Sequence[Bin]) -> float:
    gaps = [abs(group.confidence - group.accuracy) for group in bins]
    return float(np.average(gaps, weights=[group.rows for group in bins]))


def coverage_curve(
    outcomes: Sequence[Outcome], thresholds: Iterable[float]
) -> list[tuple[float, float, float]]:
    """List the model's (threshold, coverage, precision) at each threshold that routes a row."""
    # What a pinned rule or its agent's own threshold holds back, no threshold lets through.
    reach = np.array([one.confidence if one.routed_at(0) else -1 for one in outcomes])
    right = np.array([outcome.right for outcome in outcomes])
    reached = ((threshold, reach >= threshold) for threshold in sorted(set(thresholds)))
    return [(t, float(mask.mean()), float(right[mask].mean())) for t, mask in reached if mask.any()]


def _among_first_three(outcome: Outcome) -> bool:
    return any(top.agent in outcome.accepted for top in outcome.decision.candidates[:3])


def _auroc(outcomes: Sequence[Outcome]) -> float:
    scope = [outcome.in_scope for outcome in outcomes]
    return float(roc_auc_score(scope, [outcome.confidence for outcome in outcomes]))


def _mean(values: Iterable[float]) -> float | None:
    found = list(values)
    return float(np.mean(found)) if found else None
