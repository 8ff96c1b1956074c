"""The terms on which models are judged: what the user asks of them, and today's names."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from router_model.agents.capabilities import Capability
from router_model.agents.labels import Labels
from router_model.bundle.contents import Bundle, Goal
from router_model.errors import InputError
from router_model.routing.changes import renamed
from router_model.rules.policy import RuleSet
from training.data.rows import Row
from training.evaluate import DEFAULT_TOLERANCE
from training.options import check_goal, check_threshold


@dataclass(frozen=True, kw_only=True)
class Terms:
    """`threshold`, `rules` and `capabilities` stand in for each model's own, as with `serve`."""

    threshold: float | None = None
    rules: RuleSet | None = None
    capabilities: Sequence[Capability] = ()
    asked: Goal = field(default_factory=Goal)  # it outranks the models' goals
    must_pass: Sequence[Row] = ()
    tolerance: float = DEFAULT_TOLERANCE
    retired: Collection[str] = ()

    def __post_init__(self) -> None:
        check_threshold(self.threshold)
        check_goal(self.asked)
        if not 0 <= self.tolerance < 1:
            raise InputError(
                f"--tolerance must be from 0 to 1, such as 0.02, not {self.tolerance}."
            )

    def labels(self, newest: Bundle) -> Labels:
        return Labels(self.capabilities, newest.policy.labels)

    def applied(self, bundle: Bundle, newest: Bundle) -> Bundle:
        """Return the model as it is judged, answering in today's names.

        An agent that has since been split still takes its requests, as it did in service.
        """
        labels = self.labels(newest).without_splits()
        return renamed(bundle.overridden(self.rules, self.threshold), labels)
