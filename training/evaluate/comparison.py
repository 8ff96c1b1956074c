"""Two models on the same rows."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from router_model.agents.labels import Labels
from router_model.bundle.contents import Bundle
from router_model.intervals import Interval, mean_interval, paired_difference
from training.evaluate.metrics import Metrics, metrics_of
from training.evaluate.outcomes import Outcome, outcomes_of

_EFFECTS = ("worse", "better", "neither")  # in the order in which they are listed
_Pair = tuple[Outcome, Outcome]  # old, new


@dataclass(frozen=True)
class Difference:
    """One figure of two models, as a mean over the same rows."""

    name: str
    rows: int
    old: float
    new: float
    gained: int  # rows on which the figure rose
    lost: int
    interval: Interval

    @property
    def change(self) -> float:
        return self.new - self.old

    @property
    def totals(self) -> tuple[int, int]:
        """For a share, the rows that count towards it before and after."""
        return round(self.old * self.rows), round(self.new * self.rows)

    def to_dict(self) -> dict[str, object]:
        return vars(self) | {"difference": self.change}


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
    figures: dict[str, Difference]
    worse_agents: list[Difference]  # each with the share of its rows that end right
    missing_agents: list[str]
    changes: list[Change]
    old_metrics: Metrics
    new_metrics: Metrics


def compare(
    old: Bundle,
    new: Bundle,
    outcomes: Sequence[Outcome],
    labels: Labels,
    retired: Collection[str],
    misroute_cost: float | None,
) -> Comparison:
    """`outcomes` are the new model's, on rows that neither model was trained on."""
    before = list(outcomes_of(old, [outcome.row for outcome in outcomes], labels))
    after = [_as_coarse_as(*pair, labels) for pair in zip(before, outcomes, strict=True)]
    pairs = list(zip(before, after, strict=True))
    in_scope = [pair for pair in pairs if pair[0].in_scope or pair[1].in_scope]
    shares = (
        ("decision_accuracy", pairs, _ends_right),
        ("accuracy", in_scope, lambda outcome: outcome.right),
        ("misroute_rate", pairs, lambda outcome: outcome.misrouted),
    )
    figures = {name: _share(name, own, hit) for name, own, hit in shares if own}
    if misroute_cost and pairs:
        figures["cost"] = _cost(pairs, misroute_cost)
    changes = [_change(*pair) for pair in pairs if _went_elsewhere(*pair, labels)]
    return Comparison(
        old_version=old.manifest.model_version,
        new_version=new.manifest.model_version,
        rows=len(pairs),
        figures=figures,
        worse_agents=_worse_agents(pairs, misroute_cost),
        missing_agents=_missing_agents(old, new, labels, retired),
        changes=sorted(changes, key=lambda change: _EFFECTS.index(change.effect)),
        old_metrics=metrics_of(before, misroute_cost) if pairs else {},
        new_metrics=metrics_of(outcomes, misroute_cost) if pairs else {},
    )


def _as_coarse_as(old: Outcome, new: Outcome, labels: Labels) -> Outcome:
    """Where the old model need not tell the parts of a split agent apart, nor need the new one."""
    parts = {part for whole in old.accepted for part in labels.successors(whole)}
    return replace(new, accepted=new.accepted | parts)


def _went_elsewhere(old: Outcome, new: Outcome, labels: Labels) -> bool:
    before = old.decision.agent
    return new.decision.agent not in (before, *labels.successors(before or ""))


def _missing_agents(
    old: Bundle, new: Bundle, labels: Labels, retired: Collection[str]
) -> list[str]:
    kept = {*map(labels.current, retired), *(agent.name for agent in new.agents)}
    names = dict.fromkeys(agent.name for agent in old.agents)
    return [name for name in names if name not in kept and labels.is_available(name)]


def _worse_agents(pairs: Sequence[_Pair], misroute_cost: float | None) -> list[Difference]:
    """An agent that gives up rows to be spared costlier misroutes is no worse off."""
    by_label: dict[str, list[_Pair]] = {}
    involving: dict[str | None, list[_Pair]] = {}  # its own rows, and those that were sent to it
    for pair in pairs:
        by_label.setdefault(pair[1].row.agent, []).append(pair)
        for agent in {pair[1].row.agent, *(one.decision.agent for one in pair if one.misrouted)}:
            involving.setdefault(agent, []).append(pair)
    agents = (
        _share(label, own, _ends_right)
        for label, own in sorted(by_label.items())
        if not misroute_cost or _cost(involving[label], misroute_cost).change > 0
    )
    return sorted((one for one in agents if one.lost > one.gained), key=lambda a: a.gained - a.lost)


def _ends_right(outcome: Outcome) -> bool:
    return outcome.ends_right


def _share(name: str, pairs: Sequence[_Pair], hit: Callable[[Outcome], bool]) -> Difference:
    counts, rows = Counter((hit(old), hit(new)) for old, new in pairs), len(pairs)
    gained, lost, both = counts[False, True], counts[True, False], counts[True, True]
    interval = paired_difference(gained, lost, rows)
    return Difference(
        name, rows, (both + lost) / rows, (both + gained) / rows, gained, lost, interval
    )


def _cost(pairs: Sequence[_Pair], misroute_cost: float) -> Difference:
    old, new = ([pair[side].cost(misroute_cost) for pair in pairs] for side in (0, 1))
    rises = [after - before for before, after in zip(old, new, strict=True)]
    up, down = sum(rise > 0 for rise in rises), sum(rise < 0 for rise in rises)
    return Difference("cost", len(pairs), fmean(old), fmean(new), up, down, mean_interval(rises))


def _change(old: Outcome, new: Outcome) -> Change:
    """A fallback lies between the right agent and a wrong one."""
    gain = (new.ends_right - new.misrouted) - (old.ends_right - old.misrouted)
    effect = "better" if gain > 0 else "worse" if gain < 0 else "neither"
    row = new.row
    return Change(row.text, row.agent, old.decision.agent, new.decision.agent, effect, row.place)
