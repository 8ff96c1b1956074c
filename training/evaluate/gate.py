"""Whether a model may take the champion's place."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace

from router_model.bundle.contents import Bundle, Goal
from router_model.errors import InputError
from training.data.rows import Row
from training.data.splits import not_trained_on
from training.data.survey import rows_phrase
from training.evaluate import objections as check
from training.evaluate.comparison import Comparison, compare
from training.evaluate.display import wrong_rows
from training.evaluate.outcomes import Outcome, distinct, outcomes_of
from training.evaluate.selection import select
from training.evaluate.terms import Terms
from training.options import first_goal, goal_phrase
from training.progress import Progress


@dataclass(frozen=True)
class GateResult:
    comparison: Comparison | None  # None where there is no other model to compare with
    objections: list[str]
    goal: Goal  # that the new model was held to
    notes: list[str]
    must_pass_failures: Sequence[Outcome] = ()
    same_model: bool = False
    left_out: dict[str, int] = field(default_factory=dict)

    @property
    def passed(self) -> bool:
        return not self.objections

    @property
    def headline(self) -> str:
        if self.same_model:
            return (
                "This model is the champion."
                if self.comparison is None
                else "The models are the same."
            )
        if (found := self.comparison) is None:
            return "There is no champion yet to compare with."
        if found.rows < check.MIN_ROWS and not (found.missing_agents or self.must_pass_failures):
            return "Too few rows to tell which model is better."
        if self.objections:
            return "The new model should not replace the old one."
        figures = found.figures
        if cost := figures.get("cost"):
            better = cost.interval[1] < 0
        else:
            better = max(figures[name].interval[0] for name in check.ACCURACIES) > 0
            if figures["misroute_rate"].interval[0] > 0:
                return "The new model passes, but sends more requests to a wrong agent."
        if better:
            return "The new model is better."
        return "The new model is about as good: the difference may be chance."

    @property
    def lines(self) -> list[str]:
        return [*self.notes, self.headline, *(f"- {one}" for one in self.objections)]

    def to_dict(self) -> dict[str, object]:
        verdict = {
            "passed": self.passed,
            "headline": self.headline,
            "objections": self.objections,
            "notes": self.notes,
            "goal": asdict(self.goal),
            "must_pass_failures": wrong_rows(self.must_pass_failures),
            "left_out": self.left_out,
        }
        if (found := self.comparison) is None:
            return verdict
        figures = {name: figure.to_dict() for name, figure in found.figures.items()}
        worse_agents = [agent.to_dict() for agent in found.worse_agents]
        return asdict(found) | verdict | {"figures": figures, "worse_agents": worse_agents}


def run_gate(
    old: Bundle | None,
    new: Bundle,
    rows: Sequence[Row],
    progress: Progress,
    terms: Terms | None = None,
) -> GateResult:
    terms, models = terms or Terms(), [new] if old is None else [old, new]
    fair = select(rows, new, terms).unseen_by(models)
    if not fair.rows:
        raise InputError(
            f"No row is new to the models and labelled by a person. {' '.join(fair.notes)} Give "
            "--logs labelled requests that were kept out of training."
        )
    for warning in (*fair.notes, *_incomplete_lists(models)):
        progress.warn(warning)
    outcomes = outcomes_of(terms.applied(new, new), fair.rows, terms.labels(new))
    verdict = gate_on(old, new, list(outcomes), terms, even_with_itself=True)
    return replace(verdict, left_out=fair.left_out)


def gate_on(
    old: Bundle | None,
    new: Bundle,
    outcomes: Sequence[Outcome],
    terms: Terms,
    *,
    even_with_itself: bool = False,
) -> GateResult:
    """`outcomes` are the new model's under these terms, on rows that it was not trained on.

    A report compares no model with itself, but programs read the JSON of `compare` and `promote`.
    """
    goal, labels = held_goal(old, new, terms), terms.labels(new)
    judged, outcomes = terms.applied(new, new), distinct(outcomes)
    same_model = old is not None and old.manifest.model_version == new.manifest.model_version
    notes = [f"The gate holds {phrase}."] if (phrase := goal_phrase(goal)) else []
    comparison = None
    if old and (even_with_itself or not same_model):
        unseen = set(map(id, not_trained_on([outcome.row for outcome in outcomes], old)))
        outcomes = [outcome for outcome in outcomes if id(outcome.row) in unseen]
        rival = terms.applied(old, new)
        if _asks_more(new.goal, old.goal) and rival.policy.threshold < judged.policy.threshold:
            rival = rival.overridden(None, judged.policy.threshold)
            notes.append(
                "The new model was asked for more, so the old one is judged at the same "
                f"threshold, {judged.policy.threshold:.3f}."
            )
        comparison = compare(rival, judged, outcomes, labels, terms.retired, goal.misroute_cost)
    labelled = [outcome for outcome in outcomes if not labels.successors(outcome.row.agent)]
    if split := len(outcomes) - len(labelled):
        notes.append(
            f"Agents that were split have {rows_phrase(split)}. They serve only the comparison, "
            "where any of the parts is right."
        )
    failed = _must_pass(new, terms, notes)
    objections = [*check.must_pass_failures(failed), *check.too_few_rows(outcomes)]
    objections += check.guessing(labelled)
    if goal.precision:
        objections += check.imprecise(labelled, goal.precision, comparison)
    if comparison:
        objections += check.regressions(comparison, terms.tolerance, goal.misroute_cost)
    return GateResult(comparison, objections, goal, notes, failed, same_model)


def held_goal(old: Bundle | None, new: Bundle, terms: Terms) -> Goal:
    """Only the user of the gate can lower the champion's goal. A new model can raise it."""
    goals = [new.goal, *([old.goal] if old else [])]
    precision = max(goal.precision or 0 for goal in goals)
    return first_goal(terms.asked, Goal(precision, max(goal.misroute_cost or 0 for goal in goals)))


def _asks_more(new: Goal, old: Goal) -> bool:
    pairs = ((new.precision, old.precision), (new.misroute_cost, old.misroute_cost))
    return any((after or 0) > (before or 0) for after, before in pairs)


def _must_pass(new: Bundle, terms: Terms, notes: list[str]) -> list[Outcome]:
    """These rows count whether or not the model has learned them, and however few they are."""
    if not terms.must_pass:
        return []
    chosen = select(terms.must_pass, new, terms)
    if not chosen.rows:
        raise InputError(f"--must-pass has no row left to check. {' '.join(chosen.notes)}")
    outcomes = outcomes_of(terms.applied(new, new), chosen.rows, terms.labels(new))
    failed = [outcome for outcome in outcomes if not outcome.ends_right]
    passed = f"--must-pass: {len(chosen.rows) - len(failed):,} of {len(chosen.rows):,} end right."
    notes.append(" ".join([passed, *chosen.notes]))
    return failed


def _incomplete_lists(bundles: Sequence[Bundle]) -> Iterator[str]:
    for bundle in bundles:
        if bundle.manifest.format_version == 1:
            yield (
                f"Model {bundle.manifest.model_version} is of format 1, and lists only some of its "
                "training rows. If it has learned others among these, they flatter it."
            )
