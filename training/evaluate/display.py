"""Figures and outcomes in words, for the page and the terminal alike."""

from collections.abc import Sequence

from training.evaluate.outcomes import Outcome

MEANINGS = {
    "accuracy": "in-scope rows whose first candidate is right",
    "top3_accuracy": "in-scope rows whose agent is among the first three",
    "macro_f1": "F1 of the first candidate, averaged over agents",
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
    "baseline_tfidf_accuracy": "accuracy of TF-IDF with a linear model",
}
_QUOTED = 500  # characters of a turn
_FORMATS = {"calibration_error": "{:.3f}", "cost": "{:.3f}", "latency_ms": "{:.2f}"}


def shown(name: str, value: float | None) -> str:
    if value is None:
        return "no rows"
    return _FORMATS.get(name, "{:.1%}").format(value)


def shown_change(name: str, *differences: float) -> str:
    """Return one difference, or the two ends of its interval. Shares differ by points."""
    return " to ".join(f"{d:+.3f}" if name in _FORMATS else f"{100 * d:+.1f}" for d in differences)


def why(outcome: Outcome) -> str:
    """Say how the row got where it went."""
    decision = outcome.decision
    if outcome.routed:
        return f"the model chose it, at {decision.confidence:.2f}"
    rule = f'rule "{decision.rule}"' if decision.rule else ""
    model = "the first candidate was right" if outcome.right else f"the model said {outcome.first}"
    if decision.reason == "pinned":
        return f"the pinned {rule} decided; {model}, at {decision.confidence:.2f}"
    under = f"{model}, but at {decision.confidence:.2f} ({decision.reason})"
    return f"{rule} decided: {under}" if rule else f"it fell back: {under}"


def wrong_rows(outcomes: Sequence[Outcome]) -> list[dict[str, object]]:
    """List every row that ends wrong: misroutes first, and among them the most confident."""
    wrong = [outcome for outcome in outcomes if not outcome.ends_right]
    wrong.sort(key=lambda outcome: (not outcome.misrouted, -outcome.confidence))
    return [described(outcome) for outcome in wrong]


def described(outcome: Outcome) -> dict[str, object]:
    row, decision = outcome.row, outcome.decision
    earlier = (
        f"{'user' if turn.by_user else 'assistant'}: {_cut(turn.text)}" for turn in row.turns[:-1]
    )
    return {
        "text": _cut(row.text),
        "earlier_turns": list(earlier),
        "label": row.agent,
        "agent": decision.agent,
        "why": why(outcome),
        "first_candidate": outcome.first,
        "confidence": outcome.confidence,
        "decided_by": decision.source,
        "place": row.place,
    }


def _cut(text: str) -> str:
    return text if len(text) <= _QUOTED else f"{text[:_QUOTED]}…"
