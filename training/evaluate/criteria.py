"""What the user asks of a model, and which labelled rows may judge it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

from router_model.agents.capabilities import Capability
from router_model.agents.labels import Labels
from router_model.bundle.contents import Bundle, Goal
from router_model.errors import InputError
from router_model.routing.changes import renamed
from router_model.rules.policy import RuleSet
from training.data.labels import without_superseded
from training.data.rows import Row
from training.data.splits import not_trained_on
from training.evaluate import DEFAULT_TOLERANCE
from training.evaluate.outcomes import Outcome, outcomes_of
from training.options import check_goal, check_threshold
from training.progress import rows_phrase

_REASONS = {
    "model_labelled": "labelled by a model, which cannot vouch for a router",
    "relabelled": "that later feedback has relabelled",
    "retired": "of retired agents",
    "trained_on": "that a model was trained or calibrated on",
    "split": "of agents that were split, which need new labels",
}


@dataclass(frozen=True)
class Selection:
    rows: list[Row]  # with today's labels
    left_out: dict[str, int] = field(default_factory=dict)  # by reason

    def narrowed(self, rows: list[Row], reason: str) -> "Selection":
        dropped = len(self.rows) - len(rows)
        return Selection(rows, self.left_out | ({reason: dropped} if dropped else {}))

    def unseen_by(self, *bundles: Bundle) -> "Selection":
        rows = self.rows
        for bundle in bundles:
            rows = not_trained_on(rows, bundle)
        return self.narrowed(rows, "trained_on")

    def without_split(self, labels: Labels) -> "Selection":
        return self.narrowed(
            [row for row in self.rows if not labels.successors(row.agent)], "split"
        )

    @property
    def notes(self) -> list[str]:
        return [f"Left out {rows_phrase(n)} {_REASONS[why]}." for why, n in self.left_out.items()]


@dataclass(frozen=True, kw_only=True)
class Criteria:
    """`threshold`, `rules` and `capabilities` stand in for each model's own, as with `serve`."""

    threshold: float | None = None
    rules: RuleSet | None = None
    capabilities: Sequence[Capability] = ()
    goal: Goal = field(default_factory=Goal)  # it outranks the models' goals
    must_pass: Sequence[Row] = ()
    tolerance: float = DEFAULT_TOLERANCE
    retired: Collection[str] = ()

    def __post_init__(self) -> None:
        check_threshold(self.threshold)
        check_goal(self.goal)
        if not 0 <= self.tolerance < 1:
            raise InputError(f"--tolerance must be from 0 to 1, not {self.tolerance}.")

    def labels(self, newest: Bundle) -> Labels:
        return Labels(self.capabilities).after(newest.policy.labels)

    def select(self, rows: Sequence[Row], newest: Bundle, *, by_model: bool = False) -> Selection:
        """Read the labels through today's names, and keep those that still stand."""
        labels = self.labels(newest)
        rows = [row.with_context(newest.context_fields) for row in rows]
        kept = Selection([replace(row, agent=labels.current(row.agent)) for row in rows])
        kept = kept.narrowed([r for r in kept.rows if by_model or not r.by_model], "model_labelled")
        kept = kept.narrowed(without_superseded(kept.rows), "relabelled")
        retired = {labels.current(name) for name in self.retired}
        active = [r for r in kept.rows if not (r.agent in retired or labels.is_retired(r.agent))]
        return kept.narrowed(active, "retired")

    def outcomes(self, bundle: Bundle, newest: Bundle, rows: Sequence[Row]) -> list[Outcome]:
        """The model answers in today's names. A split agent still takes its requests, as it did."""
        labels, judged = self.labels(newest), bundle.overridden(self.rules, self.threshold)
        return list(outcomes_of(renamed(judged, labels.without_splits()), rows, labels))
