"""`report.html`: one file, with no script and nothing fetched."""

from collections import Counter
from collections.abc import Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from router_model.bundle import Bundle
from training.evaluation.evaluate import Evaluation
from training.evaluation.metrics import by_agent, coverage_curve
from training.evaluation.outcomes import Outcome
from training.reporting import plots
from training.reporting.wording import MEANINGS, shown

_WRONG_ROWS_SHOWN = 200
_MIX_UPS_SHOWN = 15
_THRESHOLDS_SHOWN = (0.3, 0.5, 0.7, 0.8, 0.9, 0.95)


def plots_of(evaluation: Evaluation, bundle: Bundle) -> dict[str, Markup]:
    if not evaluation.outcomes:
        return {}
    return {
        "reliability": plots.reliability_plot(evaluation.outcomes),
        "coverage_precision": plots.coverage_plot(evaluation.outcomes, bundle.policy.threshold),
        "confusion_matrix": plots.confusion_plot(evaluation.outcomes),
    }


def wrong_rows(outcomes: Sequence[Outcome]) -> list[dict[str, object]]:
    """The most confident first: those are the likeliest to be mislabelled, or to do harm."""
    wrong = [at for at in outcomes if not at.right and (at.in_scope or at.routed)]
    return [
        {
            "text": at.row.text[:500],
            "label": at.row.agent,
            "first_candidate": at.first,
            "confidence": at.decision.confidence,
            "decided_by": at.decision.source,
            "place": at.row.place,
        }
        for at in sorted(wrong, key=lambda at: -at.decision.confidence)
    ]


def render(evaluation: Evaluation, bundle: Bundle, notes: Sequence[str] = ()) -> str:
    outcomes = evaluation.outcomes
    curve = coverage_curve(outcomes) if outcomes else []
    mix_ups = Counter((at.label, at.first) for at in outcomes if at.in_scope and not at.right)
    environment = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined
    )
    return environment.get_template("report.html").render(
        manifest=bundle.manifest,
        threshold=bundle.policy.threshold,
        basis=evaluation.basis,
        notes=notes,
        figures=[(n, shown(n, value), MEANINGS[n]) for n, value in evaluation.metrics.items()],
        plots=plots_of(evaluation, bundle),
        matrix_limit=plots.MAX_MATRIX_AGENTS,
        thresholds=[point for point in curve if point[0] in _THRESHOLDS_SHOWN],
        mix_ups=mix_ups.most_common(_MIX_UPS_SHOWN),
        agents=by_agent(outcomes),
        wrong=wrong_rows(outcomes),
        wrong_limit=_WRONG_ROWS_SHOWN,
        shown=shown,
    )
