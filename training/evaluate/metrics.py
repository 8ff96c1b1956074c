"""The figures of a report. One that has no rows to stand on is None."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.metrics import roc_auc_score

from training.evaluate.outcomes import Outcome

BINS = 15
MEANINGS = {
    "accuracy": "in-scope rows whose first candidate is right",
    "top3_accuracy": "in-scope rows whose agent is among the first three",
    "macro_f1": "F1 of the first candidate on in-scope rows, averaged over agents",
    "calibration_error": "mean gap between confidence and share right",
    "coverage": "rows that the model decides",
    "routed_precision": "how often it is then right",
    "latency_ms": "median time of one decision",
    "decision_accuracy": "rows that end in the right place, rules included",
    "misroute_rate": "rows that the model or a rule sends to a wrong agent",
    "cost": "fallbacks a request, with a wrong agent counted at --misroute-cost",
    "in_scope_routed_right": "in-scope rows that the model decides, and rightly",
    "out_of_scope_refused": "out-of-scope rows that it leaves to the rules",
    "out_of_scope_auroc": "how well confidence tells in scope from out",
    "baseline_rules_accuracy": "accuracy of the rules alone",
    "baseline_tfidf_accuracy": "accuracy of TF-IDF with a linear SVM, on the same logs",
    "agreement": "in-scope rows whose first candidate is the labelling model's choice",
    "top3_agreement": "in-scope rows where that choice is among the first three",
    "routed_agreement": "agreement on the rows that the model decides",
    "baseline_tfidf_agreement": "agreement of TF-IDF with a linear SVM, on the same logs",
}
_AGREEMENT = {  # the shares that a model's labels can give, and what they are then called
    "accuracy": "agreement",
    "top3_accuracy": "top3_agreement",
    "coverage": "coverage",
    "routed_precision": "routed_agreement",
    "baseline_tfidf_accuracy": "baseline_tfidf_agreement",
}
_FORMATS = {"calibration_error": "{:.3f}", "cost": "{:.3f}", "latency_ms": "{:.2f}"}

Metrics = dict[str, float | None]


@dataclass(frozen=True)
class AgentMetrics:
    agent: str
    rows: int
    precision: float | None
    recall: float | None
    f1: float
    coverage: float | None
    out_of_scope_taken: int


@dataclass(frozen=True)
class Bin:
    rows: int
    confidence: float
    accuracy: float


def metrics_of(outcomes: Sequence[Outcome], misroute_cost: float | None = None) -> Metrics:
    figures = {name: _mean(hits) for name, hits in hits_of(outcomes).items()}
    figures["latency_ms"] = float(np.median([outcome.milliseconds for outcome in outcomes]))
    if not by_model(outcomes):
        scope, inside = [one.in_scope for one in outcomes], [o for o in outcomes if o.in_scope]
        figures["macro_f1"] = _mean(agent.f1 for agent in by_agent(inside) if agent.rows)
        bins = reliability([(outcome.confidence, outcome.right) for outcome in outcomes])
        figures["calibration_error"] = calibration_error(bins)
        if len(set(scope)) == 2:
            auroc = roc_auc_score(scope, [outcome.confidence for outcome in outcomes])
            figures["out_of_scope_auroc"] = float(auroc)
        if misroute_cost:
            figures["cost"] = _mean(outcome.cost(misroute_cost) for outcome in outcomes)
    return {name: figures.get(name) for name in MEANINGS}


def hits_of(outcomes: Sequence[Outcome]) -> dict[str, list[bool]]:
    """For each metric that is a share of rows, list whether each of its rows is a hit."""
    inside = [outcome for outcome in outcomes if outcome.in_scope]
    hits = {
        "accuracy": [outcome.right for outcome in inside],
        "top3_accuracy": [
            any(top.agent in one.accepted for top in one.decision.candidates[:3]) for one in inside
        ],
        "coverage": [outcome.routed for outcome in outcomes],
        "routed_precision": [outcome.right for outcome in outcomes if outcome.routed],
        "decision_accuracy": [outcome.ends_right for outcome in outcomes],
        "misroute_rate": [outcome.misrouted for outcome in outcomes],
        "in_scope_routed_right": [outcome.routed and outcome.right for outcome in inside],
        "out_of_scope_refused": [not one.routed for one in outcomes if not one.in_scope],
        "baseline_rules_accuracy": [outcome.by_rules in outcome.accepted for outcome in inside],
        "baseline_tfidf_accuracy": [one.by_tfidf in one.accepted for one in inside if one.by_tfidf],
    }
    return {new: hits[name] for name, new in _AGREEMENT.items()} if by_model(outcomes) else hits


def by_model(outcomes: Sequence[Outcome]) -> bool:
    return any(outcome.row.by_model for outcome in outcomes)


def by_agent(outcomes: Sequence[Outcome]) -> list[AgentMetrics]:
    """Put the weakest first."""
    labelled = Counter(outcome.label for outcome in outcomes if outcome.in_scope)
    taken = Counter(one.predicted for one in outcomes if one.misrouted and not one.in_scope)
    chosen = Counter(outcome.predicted for outcome in outcomes)
    right = Counter(outcome.label for outcome in outcomes if outcome.right)
    routed = Counter(outcome.label for outcome in outcomes if outcome.routed)
    figures = [
        AgentMetrics(
            agent=agent,
            rows=(rows := labelled[agent]),
            precision=right[agent] / chosen[agent] if chosen[agent] else None,
            recall=right[agent] / rows if rows else None,
            f1=2 * right[agent] / (rows + chosen[agent]),
            coverage=routed[agent] / rows if rows else None,
            out_of_scope_taken=taken[agent],
        )
        for agent in labelled | taken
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


def shown(name: str, value: float | None) -> str:
    return "no rows" if value is None else _FORMATS.get(name, "{:.1%}").format(value)


def shown_change(name: str, *differences: float) -> str:
    """Return one difference, or the two ends of its interval. Shares differ by points."""
    return " to ".join(f"{d:+.3f}" if name in _FORMATS else f"{100 * d:+.1f}" for d in differences)


def _mean(values: Iterable[float]) -> float | None:
    found = list(values)
    return float(np.mean(found)) if found else None
