"""Whether a model may take the champion's place. Each failed check is a sentence for the user."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace

from scipy.stats import binom

from router_model.bundle.contents import Bundle, Goal
from router_model.errors import InputError
from router_model.intervals import wilson
from training.data.rows import Row
from training.data.splits import not_trained_on
from training.evaluate.comparison import Comparison, compare
from training.evaluate.criteria import Criteria
from training.evaluate.evaluation import MIN_ROWS
from training.evaluate.outcomes import Outcome, decided_again, distinct, excerpt, wrong_rows
from training.options import first_goal, goal_phrase
from training.progress import Progress, rows_phrase

_ACCURACIES = ("decision_accuracy", "accuracy")
_P_VALUE = 0.05
_AGENT_LOSS = 0.2  # of its rows
_COLLAPSE = 3  # rows that were right, of which none is left
_NAMED = 20  # requests that must pass


@dataclass(frozen=True)
class GateResult:
    outcomes: Sequence[Outcome]  # the new model's
    comparison: Comparison | None  # None where there is nothing to compare with
    failed_checks: list[str]
    goal: Goal  # that the new model was held to
    notes: list[str]
    missing_agents: list[str]
    must_pass_failures: Sequence[Outcome]
    left_out: dict[str, int] = field(default_factory=dict)

    @property
    def passed(self) -> bool:
        return not self.failed_checks

    @property
    def headline(self) -> str:
        if len(self.outcomes) < MIN_ROWS and not (self.missing_agents or self.must_pass_failures):
            return "Too few rows to judge the model."
        if (found := self.comparison) is None:
            return "No model has been promoted yet, so there was none to compare with."
        if found.old_version == found.new_version:
            return "The models are the same."
        if self.failed_checks:
            return "The new model should not replace the old one."
        figures = found.figures
        if cost := figures.get("cost"):
            better = cost.interval[1] < 0
        elif figures["misroute_rate"].interval[0] > 0:
            return "The new model passes, but sends more requests to a wrong agent."
        else:
            better = max(figures[name].interval[0] for name in _ACCURACIES) > 0
        same = "The new model is about as good: the difference may be chance."
        return "The new model is better." if better else same

    def lines(self, headline: str = "") -> list[str]:
        return [*self.notes, headline or self.headline, *(f"- {one}" for one in self.failed_checks)]

    def to_dict(self) -> dict[str, object]:
        return (asdict(self.comparison) if self.comparison else {}) | {
            "passed": self.passed,
            "headline": self.headline,
            "objections": self.failed_checks,
            "notes": self.notes,
            "goal": asdict(self.goal),
            "missing_agents": self.missing_agents,
            "must_pass_failures": wrong_rows(self.must_pass_failures),
            "left_out": self.left_out,
        }


def run_gate(
    old: Bundle | None, new: Bundle, rows: Sequence[Row], progress: Progress, criteria: Criteria
) -> GateResult:
    models = [new] if old is None else [old, new]
    fair = criteria.select(rows, new).unseen_by(*models)
    if not fair.rows:
        raise InputError(
            f"No row is new to the models and labelled by a person. {' '.join(fair.notes)} Give "
            "--logs labelled requests that were kept out of training and out of `calibrate`."
        )
    for warning in fair.notes:
        progress.warn(warning)
    if any(model.trained_format == 1 for model in models):
        progress.warn("A model of format 1 lists only some training rows. Others may flatter it.")
    result = gate_on(old, new, criteria.outcomes(new, new, fair.rows), criteria)
    return replace(result, left_out=fair.left_out)


def gate_on(
    old: Bundle | None, new: Bundle, outcomes: Sequence[Outcome], criteria: Criteria
) -> GateResult:
    """`outcomes` are the new model's under these criteria, on rows that it was not trained on."""
    goal, labels, outcomes = gate_goal(old, new, criteria), criteria.labels(new), distinct(outcomes)
    notes = [f"The gate holds {phrase}."] if (phrase := goal_phrase(goal)) else []
    comparison, missing = None, []
    if old:
        unseen = set(map(id, not_trained_on([outcome.row for outcome in outcomes], old)))
        outcomes = [outcome for outcome in outcomes if id(outcome.row) in unseen]
        kept = {*map(labels.current, criteria.retired), *(agent.name for agent in new.agents)}
        names = {labels.current(agent.name) for agent in old.agents} - kept
        missing = sorted(filter(labels.is_available, names))
    if old and outcomes:
        before = criteria.outcomes(old, new, [outcome.row for outcome in outcomes])
        other_goal = old.goal not in (new.goal, goal)
        if criteria.threshold is None and (other_goal or _misses(before, goal.precision)):
            before = _at_equal_coverage(before, outcomes, notes)
        comparison = compare(before, outcomes, labels, goal.misroute_cost)
    labelled = [outcome for outcome in outcomes if not labels.successors(outcome.row.agent)]
    if split := len(outcomes) - len(labelled):
        notes.append(f"Split agents have {rows_phrase(split)}, for which any part is right.")
    failed = _must_pass(new, criteria, notes)
    checks = [*_must_pass_failures(failed), *_too_few_rows(outcomes), *_guessing(labelled)]
    checks += _imprecise(labelled, goal.precision, comparison)
    checks += (
        f'The new model has lost the agent "{agent}". If it was renamed, merged or split, say '
        "so with `aliases` or `replaces`. If you mean it to be gone, use --retire."
        for agent in missing
    )
    if comparison:
        checks += _regressions(comparison, criteria.tolerance, goal.misroute_cost)
    return GateResult(outcomes, comparison, checks, goal, notes, missing, failed)


def gate_goal(old: Bundle | None, new: Bundle, criteria: Criteria) -> Goal:
    """Only the user of the gate can lower the champion's goal. A new model can raise it."""
    goals = [new.goal, *([old.goal] if old else [])]
    precision = max(goal.precision or 0 for goal in goals)
    return first_goal(criteria.goal, Goal(precision, max(g.misroute_cost or 0 for g in goals)))


def _at_equal_coverage(
    before: list[Outcome], after: Sequence[Outcome], notes: list[str]
) -> list[Outcome]:
    """Coverage that was traded for a goal is no loss. Two models' thresholds are on two scales."""
    ranked = sorted((one.confidence for one in before if one.routed_at(0)), reverse=True)
    threshold = min(ranked[: sum(outcome.routed for outcome in after)], default=math.inf)
    coverage = sum(outcome.routed for outcome in before) / len(before)
    right = sum(outcome.ends_right for outcome in before) / len(before)
    notes.append(
        "The old model's threshold does not serve this goal, so the two are compared at equal "
        f"coverage. At its own, its coverage is {coverage:.1%} and decision_accuracy {right:.1%}."
    )
    return decided_again(before, threshold=threshold)


def _misses(outcomes: Sequence[Outcome], target: float | None) -> bool:
    """Tell whether the precision is under the target by more than chance."""
    hits = [outcome.right for outcome in outcomes if outcome.routed]
    return bool(target and binom.cdf(sum(hits), len(hits), target) < _P_VALUE)


def _must_pass(new: Bundle, criteria: Criteria, notes: list[str]) -> list[Outcome]:
    """These rows count whether or not the model has learned them, and however few they are."""
    if not criteria.must_pass:
        return []
    chosen = criteria.select(criteria.must_pass, new)
    if not chosen.rows:
        raise InputError(f"--must-pass has no row left to check. {' '.join(chosen.notes)}")
    failed = [one for one in criteria.outcomes(new, new, chosen.rows) if not one.ends_right]
    passed = f"--must-pass: {len(chosen.rows) - len(failed):,} of {len(chosen.rows):,} end right."
    notes.append(" ".join([passed, *chosen.notes]))
    return failed


def _must_pass_failures(failed: Sequence[Outcome]) -> Iterator[str]:
    for outcome in failed[:_NAMED]:
        row, text = outcome.row, excerpt(outcome.row.text)
        agent = outcome.decision.agent or "no agent"
        yield f'{row.place}: "{text}" must go to {row.agent}, and goes to {agent}: {outcome.why}.'
    if len(failed) > _NAMED:
        yield f"... and {rows_phrase(len(failed) - _NAMED)} more of --must-pass. --json lists all."


def _too_few_rows(outcomes: Sequence[Outcome]) -> Iterator[str]:
    if (count := sum(outcome.in_scope for outcome in outcomes)) < MIN_ROWS:
        yield (
            f"The gate needs {MIN_ROWS} in-scope rows that are new to the models, and has {count}. "
            "Label more, and keep them out of training. A few vital ones belong in --must-pass."
        )
    elif not any(outcome.routed for outcome in outcomes):
        yield "The new model decides none of these rows. Ask for less, or label more rows."


def _guessing(outcomes: Sequence[Outcome]) -> Iterator[str]:
    """Go agent by agent, or naming the commonest one would do on skewed logs."""
    rows = Counter(outcome.label for outcome in outcomes if outcome.in_scope)
    if rows.total() < MIN_ROWS:
        return
    recall = sum(1 / rows[outcome.label] for outcome in outcomes if outcome.right) / len(rows)
    if wilson(recall, rows.total())[0] <= 1.2 / max(2, len(rows)):
        yield (
            f"The new model finds {recall:.0%} of an agent's rows on average, which is hardly "
            "better than guessing. Check the labels with `reach-router audit`."
        )


def _imprecise(
    outcomes: Sequence[Outcome], target: float | None, comparison: Comparison | None
) -> Iterator[str]:
    """A miss that may be chance passes only if the old model did no better on these rows."""
    hits = [outcome.right for outcome in outcomes if outcome.routed]
    if not target or not hits or (precision := sum(hits) / len(hits)) >= target:
        return
    before = comparison.old_metrics["routed_precision"] if comparison else None
    if _misses(outcomes, target) or precision < (before or 0):
        against = "" if before is None else f", and the old model's {before:.1%}"
        yield (
            f"routed_precision is {precision:.1%} ({sum(hits):,} of {len(hits):,}), against the "
            f"target of {100 * target:g}%{against}. Run `calibrate` on a random sample, or give "
            "`promote` a lower --target-precision."
        )


def _regressions(found: Comparison, tolerance: float, misroute_cost: float | None) -> Iterator[str]:
    """A stated cost takes the place of `decision_accuracy`, to which all mistakes are alike."""
    for fall in filter(None, map(found.figures.get, _ACCURACIES[bool(misroute_cost) :])):
        if fall.lost - fall.gained > tolerance * fall.rows or fall.interval[1] < 0:
            beyond = "chance" if fall.interval[1] < 0 else f"the {100 * tolerance:g} allowed"
            yield f"{fall.name} falls by {-100 * fall.difference:.1f} points, more than {beyond}."
    if misroute_cost:
        # One more misroute is within the noise of any training, however much it costs.
        cost, allowed = found.figures["cost"], max(tolerance * found.rows, misroute_cost)
        if round(cost.difference * cost.rows, 6) > allowed or cost.interval[0] > 0:
            before, after = found.figures["misroute_rate"].totals
            yield (
                f"With one wrong agent worth {misroute_cost:g} fallbacks, a request costs "
                f"{cost.new:.3f} in place of {cost.old:.3f}. Rows at a wrong agent: {after:,}, "
                f"against {before:,}."
            )
    # A large total can hide one agent's collapse. A few rows flip at every training, though.
    for agent in found.worse_agents:
        unlikely = binom.cdf(agent.gained, agent.gained + agent.lost, 0.5) < _P_VALUE
        large = (agent.lost - agent.gained) / agent.rows >= _AGENT_LOSS
        if (unlikely and large) or (agent.lost >= _COLLAPSE and not agent.new):
            before, after = agent.totals
            yield f'"{agent.name}" falls from {before} to {after} right, of {agent.rows} rows.'
