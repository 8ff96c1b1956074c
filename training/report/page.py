"""`report.html`: one file, with no script and nothing fetched."""

from collections import Counter
from collections.abc import Sequence
from operator import itemgetter
from statistics import mean

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from router_model.intervals import wilson
from router_model.text.scripts import scripts_of
from training.evaluate import display
from training.evaluate.display import MEANINGS, shown
from training.evaluate.metrics import by_agent, coverage_curve, hits_of
from training.evaluate.objections import MIN_ROWS
from training.evaluate.outcomes import Outcome
from training.report import plots
from training.report.findings import Findings

_ROWS_LISTED = 2000  # in one list; a browser copes badly with many more
_BY_LANGUAGE = ("accuracy", "coverage", "routed_precision")
_THRESHOLDS_SHOWN = (0.3, 0.5, 0.7, 0.8, 0.9, 0.95)


def plots_of(findings: Findings) -> dict[str, Markup]:
    if not (outcomes := findings.evaluation.outcomes):
        return {}
    return {
        "reliability": plots.reliability_plot(outcomes),
        "coverage_precision": plots.coverage_plot(outcomes, findings.bundle.policy.threshold),
        "confusion_matrix": plots.confusion_plot(outcomes),
    }


def render(findings: Findings) -> str:
    outcomes, threshold = findings.evaluation.outcomes, findings.bundle.policy.threshold
    hits_by_metric = hits_of(outcomes)
    confusions = Counter((one.label, one.first) for one in outcomes if one.misranked)
    against = findings.comparison.comparison if findings.comparison else None
    loader = PackageLoader(__package__, ".")
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    environment.filters |= {"code": _with_code, "described": display.described}
    return environment.get_template("report.html").render(
        findings=findings,
        against=against if against and against.rows >= MIN_ROWS else None,
        figures=[
            (name, shown(name, value), _interval(hits_by_metric.get(name, ())), MEANINGS[name])
            for name, value in findings.evaluation.metrics.items()
            if value is not None
        ],
        languages=_by_language(outcomes),
        language_figures=_BY_LANGUAGE,
        plots=plots_of(findings),
        matrix_limit=plots.MAX_MATRIX_AGENTS,
        thresholds=coverage_curve(outcomes, [threshold, *_THRESHOLDS_SHOWN]),
        confusions=confusions.most_common(),
        agents=by_agent(outcomes),
        rules=_by_rule(findings),
        wrong=display.wrong_rows(outcomes),
        rows_listed=_ROWS_LISTED,
        shown=shown,
        shown_change=display.shown_change,
    )


def _with_code(sentence: str) -> Markup:
    """Set what stands between backticks as code. `format` escapes each piece."""
    pieces = enumerate(sentence.split("`"))
    return Markup().join(Markup("<code>{}</code>" if n % 2 else "{}").format(p) for n, p in pieces)


def _by_rule(findings: Findings) -> list[tuple[str, str, int, int]]:
    """List each rule with its agent, the rows that it decided, and how many of them end right."""
    outcomes, rules = findings.evaluation.outcomes, findings.bundle.policy.rules.rules
    decided = Counter(outcome.decision.rule for outcome in outcomes)
    right = Counter(outcome.decision.rule for outcome in outcomes if outcome.ends_right)
    return [(rule.name, rule.agent, decided[rule.name], right[rule.name]) for rule in rules]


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
