"""All that a run has found out about a model, as data and as `report.html`."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from statistics import mean
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from router_model.agents.capabilities import OUT_OF_SCOPE
from router_model.bundle.contents import Bundle, Goal
from router_model.intervals import wilson
from router_model.switching import Call, Switch, assess_switch
from router_model.text.masking import mask
from router_model.text.scripts import scripts_of
from training.evaluate import metrics
from training.evaluate.evaluation import MIN_ROWS, Evaluation
from training.evaluate.gate import GateResult
from training.evaluate.outcomes import Outcome, wrong_rows
from training.report.advice import advice_for
from training.report.plots import plots_of

_BY_GROUP = ("accuracy", "agreement", "coverage", "routed_precision", "routed_agreement")
_THRESHOLDS_SHOWN = (0.3, 0.5, 0.7, 0.8, 0.9, 0.95)


@dataclass(frozen=True)
class Report:
    bundle: Bundle
    evaluation: Evaluation
    goal: Goal
    gate: GateResult | None  # on held-out rows it is only an estimate of what `promote` would say
    notes: Sequence[str] = ()  # of its training

    @cached_property
    def metrics(self) -> dict[str, float | None]:
        outcomes = self.evaluation.outcomes
        return metrics.metrics_of(outcomes, self.goal.misroute_cost) if outcomes else {}

    @property
    def threshold(self) -> float:
        """The one that the rows were decided at."""
        return next((o.bundle for o in self.evaluation.outcomes), self.bundle).policy.threshold

    @property
    def verdict(self) -> GateResult | None:
        return self.gate if self.evaluation.serves_the_gate else None

    @property
    def headline(self) -> str:
        if not self.evaluation.serves_the_gate:
            return "No verdict on going live: that needs test rows, labelled by people."
        if self.gate is None:
            return "No verdict: MLflow did not answer."
        if (found := self.gate.comparison) and found.old_version == found.new_version:
            return "This model was the champion when it was measured."
        return self.gate.headline

    @property
    def traffic_note(self) -> str:
        if traffic := self.bundle.model.traffic:
            return (
                f"The confidence was fitted to a random sample of {traffic.rows:,} real requests, "
                f"of which {traffic.out_of_scope_share:.0%} fit no agent."
            )
        return (
            "The confidence has met no real traffic yet, so it is true only for requests like the "
            "logs. Give a labelled random sample to `train` or to `reach-router calibrate`."
        )

    @cached_property
    def by_context(self) -> dict[str, dict[str, list[Outcome]]]:
        """Group the rows by each field's value, which is empty where a row has none."""
        groups: dict[str, dict[str, list[Outcome]]] = {}
        for outcome in self.evaluation.outcomes:
            values = dict(outcome.row.context_values)
            for name in self.bundle.context_fields:
                groups.setdefault(name, {}).setdefault(values.get(name, ""), []).append(outcome)
        return groups

    @cached_property
    def switch(self) -> Switch | None:
        """Feedback outside a random sample was given to chosen rows, so it is no fair evidence."""
        outcomes = (one for one in self.evaluation.outcomes if one.row.incumbent)
        calls = [_call(one) for one in outcomes if one.row.random_sample or not one.row.feedback_at]
        fair = calls and self.evaluation.measured_on != "trained_on"
        return assess_switch(calls, self.threshold) if fair else None

    @cached_property
    def plots(self) -> dict[str, Markup]:
        outcomes = self.evaluation.outcomes
        return plots_of(outcomes, self.threshold) if outcomes else {}

    def to_dict(self) -> dict[str, object]:
        evaluation, traffic, switch = self.evaluation, self.bundle.model.traffic, self.switch
        return {
            **self.metrics,
            "rows": len(evaluation.outcomes),
            "measured_on": evaluation.measured_on,
            "left_out": evaluation.left_out,
            "by_context": {
                name: {value: _figures(own) for value, own in groups.items()}
                for name, groups in self.by_context.items()
            },
            "switch": asdict(switch) | {"agreement": switch.agreement} if switch else None,
            "warnings": list(evaluation.warnings),
            "threshold": self.threshold,
            "goal": asdict(self.goal),
            "traffic_rows": traffic.rows if traffic else 0,
            "passed": self.verdict.passed if self.verdict else None,
            "objections": self.verdict.failed_checks if self.verdict else [],
            "model_version": self.bundle.manifest.model_version,
        }

    @cached_property
    def page(self) -> str:
        """One file, with no script and nothing fetched."""
        outcomes, languages = self.evaluation.outcomes, defaultdict(list)
        for outcome in outcomes:
            languages[_language_of(outcome.row.text)].append(outcome)
        # Rows that the model has learned, or that a model labelled, say nothing of what it lacks.
        advised = self.evaluation.measured_on != "trained_on" and not metrics.by_model(outcomes)
        loader = PackageLoader(__package__, ".")
        environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
        environment.filters |= {"code": _with_code, "interval": _interval, "masked": mask}
        environment.filters["described"] = Outcome.to_dict
        return environment.get_template("report.html").render(
            report=self,
            metrics=metrics,
            min_rows=MIN_ROWS,
            advice=advice_for(outcomes, self.goal) if outcomes and advised else None,
            groupings=[("language", languages), *self.by_context.items()],
            figures_of=_figures,
            thresholds=metrics.coverage_curve(outcomes, [self.threshold, *_THRESHOLDS_SHOWN]),
            confusions=Counter((o.label, o.predicted) for o in outcomes if o.label != o.predicted),
            wrong=wrong_rows(outcomes),
        )


def _figures(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    hits = {name: own for name, own in metrics.hits_of(outcomes).items() if name in _BY_GROUP}
    return {"rows": len(outcomes)} | {n: mean(own) if own else None for n, own in hits.items()}


def _call(outcome: Outcome) -> Call:
    decision, policy, row = outcome.decision, outcome.bundle.policy, outcome.row

    def named(agent: str | None) -> str:
        agent = policy.labels.current(agent or OUT_OF_SCOPE)
        return OUT_OF_SCOPE if agent in policy.rules.fallback_agents else agent

    agent, confidence = outcome.first, outcome.confidence * outcome.routed_at(0)
    if decision.reason == "pinned":
        agent, confidence = str(decision.agent), 1.0
    elif decision.reason == "out_of_scope":
        agent, confidence = OUT_OF_SCOPE, 0.0
    label = None if row.by_model else named(row.agent)
    return Call(named(agent), confidence, named(row.incumbent), label)


def _with_code(sentence: str) -> Markup:
    """Set what stands between backticks as code. `format` escapes each piece."""
    pieces = enumerate(sentence.split("`"))
    return Markup().join(Markup("<code>{}</code>" if n % 2 else "{}").format(p) for n, p in pieces)


def _interval(hits: Sequence[bool] | None) -> str:
    return "{:.1%} to {:.1%}".format(*wilson(mean(hits), len(hits))) if hits else ""


def _language_of(text: str) -> str:
    """Go by script. Chinese requests often hold an English name, so any Chinese counts."""
    scripts = set(scripts_of(text[:500]))
    if "CJK" in scripts and not scripts & {"HIRAGANA", "KATAKANA"}:
        return "Chinese"
    return "English, and other Latin script" if scripts == {"LATIN"} else "Other"
