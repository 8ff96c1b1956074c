"""Whether a model may take the champion's place. Each objection is a sentence for the user."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict, dataclass

from scipy.stats import binom

from router_model.bundle.contents import Bundle
from router_model.errors import InputError
from training.calibrate.intervals import wilson
from training.data.rows import Row
from training.evaluate import DEFAULT_TOLERANCE
from training.evaluate.comparison import Comparison, Difference, compare, unseen_rows
from training.evaluate.outcomes import Outcome, outcomes_of
from training.progress import Progress

MIN_ROWS = 30

_AGENT_LOSS = 0.2  # of its rows
_P_VALUE = 0.05
_COLLAPSE = 3  # rows that were right, of which none is left


@dataclass(frozen=True)
class GateResult:
    comparison: Comparison | None  # None where there is no champion yet
    objections: list[str]

    @property
    def passed(self) -> bool:
        return not self.objections

    @property
    def headline(self) -> str:
        if self.comparison is None:
            return "There is no champion yet to compare with."
        if self.comparison.rows < MIN_ROWS and not self.comparison.missing_agents:
            return "Too few rows to tell which model is better."
        if self.objections:
            return "The new model should not replace the old one."
        if any(figure.interval[0] > 0 for figure in self.comparison.figures):
            return "The new model is better."
        return "The new model is about as good: the difference may be chance."

    def to_dict(self) -> dict[str, object]:
        verdict = {"passed": self.passed, "headline": self.headline, "objections": self.objections}
        if (found := self.comparison) is None:
            return verdict
        figures = {figure.name: figure.to_dict() for figure in found.figures}
        worse_agents = [agent.to_dict() for agent in found.worse_agents]
        return asdict(found) | verdict | {"figures": figures, "worse_agents": worse_agents}


def run_gate(
    old: Bundle | None,
    new: Bundle,
    rows: Sequence[Row],
    progress: Progress,
    tolerance: float = DEFAULT_TOLERANCE,
    retired: Collection[str] = (),
) -> GateResult:
    if not 0 <= tolerance < 1:
        raise InputError(f"--tolerance must be from 0 to 1, such as 0.02, not {tolerance}.")
    rows = [row for row in rows if row.agent not in retired]
    fair = unseen_rows(rows, [new] if old is None else [old, new], progress)
    if not fair:
        raise InputError(
            "No row is new to both models, so they cannot be compared. Give --logs labelled "
            "requests that were kept out of training."
        )
    return gate_on(old, new, list(outcomes_of(new, fair)), tolerance, retired)


def gate_on(
    old: Bundle | None,
    new: Bundle,
    outcomes: Sequence[Outcome],
    tolerance: float = DEFAULT_TOLERANCE,
    retired: Collection[str] = (),
) -> GateResult:
    comparison = compare(old, new, outcomes, retired) if old else None
    objections = list(_model_objections(outcomes))
    if comparison:
        objections += _regression_objections(comparison, tolerance)
    return GateResult(comparison, objections)


def _model_objections(outcomes: Sequence[Outcome]) -> Iterator[str]:
    inside = [outcome for outcome in outcomes if outcome.in_scope]
    if len(inside) < MIN_ROWS:
        yield (
            f"Only {len(inside)} in-scope rows are new to the models, and the gate needs "
            f"{MIN_ROWS}. Label more requests, and keep them out of training."
        )
        return
    # Agent by agent, or naming the commonest one would do on skewed logs.
    rows = Counter(outcome.label for outcome in inside)
    recall = sum(outcome.right / rows[outcome.label] for outcome in inside) / len(rows)
    if wilson(recall, len(inside))[0] <= 1.2 / max(2, len(rows)):
        yield (
            f"The new model finds {recall:.0%} of an agent's rows on average, which is hardly "
            "better than guessing. Check the labels with `reach-router audit`."
        )


def _regression_objections(comparison: Comparison, tolerance: float) -> Iterator[str]:
    for agent in comparison.missing_agents:
        yield f'The new model has lost the agent "{agent}". If you mean that, use --retire.'
    for figure in comparison.figures:
        if figure.change < -tolerance or figure.interval[1] < 0:
            beyond = "chance" if figure.interval[1] < 0 else f"the {100 * tolerance:g} allowed"
            yield f"{figure.name} falls by {-100 * figure.change:.1f} points, more than {beyond}."
    for own in filter(_is_harmed, comparison.worse_agents):
        yield f'"{own.name}" falls from {own.old} to {own.new} right, of {own.rows} rows.'


def _is_harmed(agent: Difference) -> bool:
    """A large total can hide one agent's collapse. A few rows flip at every training, though."""
    unlikely = binom.cdf(agent.gained, agent.gained + agent.lost, 0.5) < _P_VALUE
    return (unlikely and -agent.change >= _AGENT_LOSS) or (agent.old >= _COLLAPSE and not agent.new)
