"""What each figure means, for the page and the terminal alike."""

MEANINGS = {
    "accuracy": "in-scope rows whose first candidate is right",
    "top3_accuracy": "in-scope rows whose agent is among the first three",
    "macro_f1": "F1 of the first candidate, averaged over agents",
    "calibration_error": "mean gap between confidence and share right",
    "coverage": "rows that the model decides",
    "routed_precision": "how often it is then right",
    "latency_ms": "median time of one decision",
    "decision_accuracy": "rows that end in the right place, rules included",
    "in_scope_routed_right": "in-scope rows that the model decides, and rightly",
    "out_of_scope_refused": "out-of-scope rows that it leaves to the rules",
    "out_of_scope_auroc": "how well confidence tells in scope from out",
    "baseline_rules_accuracy": "accuracy of the rules alone",
    "baseline_tfidf_accuracy": "accuracy of TF-IDF with a linear model",
}


def shown(name: str, value: float | None) -> str:
    if value is None:
        return "no rows"
    return {"calibration_error": "{:.3f}", "latency_ms": "{:.2f}"}.get(name, "{:.1%}").format(value)


def points(*differences: float) -> str:
    """Return one difference between two shares, or the two ends of its interval."""
    return " to ".join(f"{100 * difference:+.1f}" for difference in differences)
