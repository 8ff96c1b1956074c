"""Two models on the same rows."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from router_model.bundle.contents import Bundle
from training.calibrate.intervals import Interval, paired_difference
from training.data.corrections import without_superseded
from training.data.rows import Row
from training.data.splits import not_trained_on
from training.evaluate.metrics import Metrics, is_success, metrics_of
from training.evaluate.outcomes import Outcome, outcomes_of
from training.progress import Progress

_EFFECTS = ("worse", "better", "neither")  # in the order in which they are listed
_Pair = tuple[Outcome, Outcome]  # old, new


@dataclass(frozen=True)
class Difference:
    """How many rows two models get right, and how many changed."""

    name: str
    rows: int
    old: int
    gained: int
    lost: int

    @property
    def new(self) -> int:
        return self.old + self.gained - self.lost

    @property
    def change(self) -> float:
        return (self.gained - self.lost) / self.rows

    @property
    def interval(self) -> Interval:
        return paired_difference(self.gained, self.lost, self.rows)

    def to_dict(self) -> dict[str, object]:
        shares = {"old": self.old / self.rows, "new": self.new / self.rows}
        return vars(self) | shares | {"difference": self.change, "interval": self.interval}


@dataclass(frozen=True)
class Change:
    text: str
    label: str
    old_agent: str | None
    new_agent: str | None
    effect: str  # worse, better or neither
    place: str


@dataclass(frozen=True)
class Comparison:
    old_version: str
    new_version: str
    rows: int
    figures: list[Difference]
    worse_agents: list[Difference]
    missing_agents: list[str]
    changes: list[Change]
    old_metrics: Metrics
    new_metrics: Metrics


def unseen_rows(rows: Sequence[Row], bundles: Sequence[Bundle], progress: Progress) -> list[Row]:
    """Return each request once, and only those that no model was trained on."""
    distinct = list({(row.key, row.agent): row for row in without_superseded(rows)}.values())
    fair = distinct
    for bundle in bundles:
        fair = not_trained_on(fair, bundle)
        if bundle.manifest.format_version == 1:
            progress.warn(
                f"Model {bundle.manifest.model_version} is of format 1, and lists only some of its "
                "training rows. If it has learned others among these, they flatter it."
            )
    if learned := len(distinct) - len(fair):
        progress.warn(f"Left out {learned:,} of {len(distinct):,} rows: a model trained on them.")
    return fair


def compare(
    old: Bundle, new: Bundle, outcomes: Sequence[Outcome], retired: Collection[str] = ()
) -> Comparison:
    """`outcomes` are the new model's, on rows that neither model was trained on."""
    before = list(outcomes_of(old, [outcome.row for outcome in outcomes]))
    pairs = list(zip(before, outcomes, strict=True))
    in_scope = [pair for pair in pairs if pair[0].in_scope or pair[1].in_scope]
    figures = [
        _difference("decision_accuracy", pairs, is_success),
        _difference("accuracy", in_scope, lambda outcome: outcome.right),
    ]
    by_label: dict[str, list[_Pair]] = {}
    for pair in pairs:
        by_label.setdefault(pair[1].row.agent, []).append(pair)
    agents = [_difference(label, own, is_success) for label, own in sorted(by_label.items())]
    kept = {*retired, *(agent.name for agent in new.agents)}
    changes = [_change(*pair) for pair in pairs if pair[0].decision.agent != pair[1].decision.agent]
    return Comparison(
        old_version=old.manifest.model_version,
        new_version=new.manifest.model_version,
        rows=len(pairs),
        figures=[figure for figure in figures if figure.rows],
        worse_agents=sorted((a for a in agents if a.change < 0), key=lambda a: a.gained - a.lost),
        missing_agents=[agent.name for agent in old.agents if agent.name not in kept],
        changes=sorted(changes, key=lambda change: _EFFECTS.index(change.effect)),
        old_metrics=metrics_of(before) if pairs else {},
        new_metrics=metrics_of(outcomes) if pairs else {},
    )


def _difference(name: str, pairs: Sequence[_Pair], right: Callable[[Outcome], bool]) -> Difference:
    counts = Counter((right(old), right(new)) for old, new in pairs)
    gained, lost = counts[False, True], counts[True, False]
    return Difference(name, len(pairs), counts[True, True] + lost, gained, lost)


def _change(old: Outcome, new: Outcome) -> Change:
    effect = ("worse", "neither", "better")[1 + is_success(new) - is_success(old)]
    row = new.row
    return Change(row.text, row.agent, old.decision.agent, new.decision.agent, effect, row.place)
