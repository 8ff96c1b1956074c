"""`report.html`: one file, with no script and nothing fetched."""

from collections import Counter
from collections.abc import Sequence
from operator import itemgetter
from statistics import mean

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from router_model.bundle.contents import Bundle
from router_model.text.scripts import scripts_of
from training.calibrate.intervals import wilson
from training.data.rows import Row
from training.evaluate.display import MEANINGS, points, shown
from training.evaluate.evaluation import Evaluation
from training.evaluate.gate import GateResult
from training.evaluate.metrics import by_agent, coverage_curve, hits_of
from training.evaluate.outcomes import Outcome
from training.report import plots
from training.report.advice import fixes_for

_WRONG_ROWS_SHOWN = 200
_CONFUSIONS_SHOWN = 15
_BY_LANGUAGE = ("accuracy", "coverage", "routed_precision")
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
    """List the most confident first, since those are the likeliest to be mislabelled or harmful."""
    wrong = [one for one in outcomes if not one.right and (one.in_scope or one.routed)]
    return [
        {
            "text": outcome.row.text[:500],
            "label": outcome.row.agent,
            "first_candidate": outcome.first,
            "confidence": outcome.confidence,
            "decided_by": outcome.decision.source,
            "place": outcome.row.place,
        }
        for outcome in sorted(wrong, key=lambda outcome: -outcome.confidence)
    ]


def render(
    evaluation: Evaluation,
    bundle: Bundle,
    verdict: GateResult | None,
    notes: Sequence[str] = (),
    training_rows: Sequence[Row] = (),
) -> str:
    """`verdict` is None if the champion could not be fetched."""
    outcomes = evaluation.outcomes
    curve = coverage_curve(outcomes) if outcomes else []
    hits_by_metric = hits_of(outcomes)
    confusions = Counter((one.label, one.first) for one in outcomes if one.misranked)
    loader = PackageLoader(__package__, ".")
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    return environment.get_template("report.html").render(
        manifest=bundle.manifest,
        threshold=bundle.policy.threshold,
        basis=evaluation.basis,
        notes=notes,
        verdict=verdict,
        fixes=fixes_for(outcomes, bundle, training_rows),
        figures=[
            (name, shown(name, value), _interval(hits_by_metric.get(name, ())), MEANINGS[name])
            for name, value in evaluation.metrics.items()
        ],
        languages=_by_language(outcomes),
        language_figures=_BY_LANGUAGE,
        surroundings=evaluation.surroundings,
        plots=plots_of(evaluation, bundle),
        matrix_limit=plots.MAX_MATRIX_AGENTS,
        thresholds=[point for point in curve if point[0] in _THRESHOLDS_SHOWN],
        confusions=confusions.most_common(_CONFUSIONS_SHOWN),
        agents=by_agent(outcomes),
        wrong=wrong_rows(outcomes),
        wrong_limit=_WRONG_ROWS_SHOWN,
        shown=shown,
        points=points,
    )


def _interval(hits: Sequence[bool]) -> str:
    return "{:.1%} to {:.1%}".format(*wilson(mean(hits), len(hits))) if hits else ""


def _by_language(outcomes: Sequence[Outcome]) -> list[tuple[str, int, list[tuple[str, str]]]]:
    groups: dict[str, list[Outcome]] = {}
    for outcome in outcomes:
        groups.setdefault(_language_of(outcome.row.text), []).append(outcome)
    rows = []
    for language, own in sorted(groups.items(), key=lambda group: -len(group[1])):
        hits = itemgetter(*_BY_LANGUAGE)(hits_of(own))
        cells = [(shown("", mean(found) if found else None), _interval(found)) for found in hits]
        rows.append((language, len(own), cells))
    return rows


def _language_of(text: str) -> str:
    """Go by script. Chinese requests often hold an English name, so any Chinese counts."""
    scripts = set(scripts_of(text[:500]))
    if "CJK" in scripts and not scripts & {"HIRAGANA", "KATAKANA"}:
        return "Chinese"
    return "English, and other Latin script" if scripts == {"LATIN"} else "Other"
