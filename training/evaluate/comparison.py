"""Two models' outcomes on the same rows."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from router_model.agents.labels import Labels
from router_model.intervals import Interval, mean_interval, paired_difference
from training.evaluate.metrics import Metrics, metrics_of, shown, shown_change
from training.evaluate.outcomes import Outcome

_EFFECTS = ("worse", "better", "neither")  # in the order in which they are listed
_Pair = tuple[Outcome, Outcome]  # old, new


@dataclass(frozen=True)
class Difference:
    """One figure of two models, as a mean over the same rows."""

    name: str
    rows: int
    old: float
    new: float
    difference: float
    gained: int  # rows on which the figure rose
    lost: int
    interval: Interval

    @property
    def totals(self) -> tuple[int, int]:
        """For a share, the rows that count towards it before and after."""
        return round(self.old * self.rows), round(self.new * self.rows)


@dataclass(frozen=True)
class Change:
    text: str
    label: str
    old_agent: str | None
    new_agent: str | None
    effect: str
    place: str


@dataclass(frozen=True)
class Comparison:
    old_version: str
    new_version: str
    rows: int
    figures: dict[str, Difference]
    worse_agents: list[Difference]  # each with the share of its rows that end right
    changes: list[Change]
    old_metrics: Metrics
    new_metrics: Metrics

    def table(self) -> list[tuple[str, ...]]:
        """List each figure's name, old and new value, change, and the change's interval."""
        rows: list[tuple[str, ...]] = []
        for name, one in self.figures.items():
            change = shown_change(name, one.difference), shown_change(name, *one.interval)
            rows.append((name, shown(name, one.old), shown(name, one.new), *change))
        for name in ("routed_precision", "coverage", "calibration_error"):
            old, new = self.old_metrics[name], self.new_metrics[name]
            rows.append((name, shown(name, old), shown(name, new), "", ""))
        return rows


def compare(
    before: Sequence[Outcome], after: Sequence[Outcome], labels: Labels, misroute_cost: float | None
) -> Comparison:
    pairs = [(old, _as_coarse_as(old, new, labels)) for old, new in zip(before, after, strict=True)]
    in_scope = [pair for pair in pairs if pair[0].in_scope or pair[1].in_scope]
    values: dict[str, Sequence[tuple[float, float]]] = {
        "decision_accuracy": [(old.ends_right, new.ends_right) for old, new in pairs],
        "accuracy": [(old.right, new.right) for old, new in in_scope],
        "misroute_rate": [(old.misrouted, new.misrouted) for old, new in pairs],
    }
    if misroute_cost:
        values["cost"] = [(old.cost(misroute_cost), new.cost(misroute_cost)) for old, new in pairs]
    changes = [_change(*pair) for pair in pairs if _went_elsewhere(*pair, labels)]
    return Comparison(
        old_version=before[0].bundle.manifest.model_version,
        new_version=after[0].bundle.manifest.model_version,
        rows=len(pairs),
        figures={name: _difference(name, own) for name, own in values.items() if own},
        worse_agents=_worse_agents(pairs, misroute_cost),
        changes=sorted(changes, key=lambda change: _EFFECTS.index(change.effect)),
        old_metrics=metrics_of(before, misroute_cost),
        new_metrics=metrics_of(after, misroute_cost),
    )


def _as_coarse_as(old: Outcome, new: Outcome, labels: Labels) -> Outcome:
    """Where the old model need not tell the parts of a split agent apart, nor need the new one."""
    parts = {part for whole in old.accepted for part in labels.successors(whole)}
    return replace(new, accepted=new.accepted | parts)


def _went_elsewhere(old: Outcome, new: Outcome, labels: Labels) -> bool:
    before = old.decision.agent
    return new.decision.agent not in (before, *labels.successors(before or ""))


def _worse_agents(pairs: Sequence[_Pair], cost: float | None) -> list[Difference]:
    """An agent that gives up rows to be spared costlier misroutes is no worse off."""
    hits = defaultdict(list)
    rise: defaultdict[str | None, float] = defaultdict(float)  # over its rows, and those sent to it
    for old, new in pairs:
        hits[new.row.agent].append((old.ends_right, new.ends_right))
        for agent in {new.row.agent, *(one.decision.agent for one in (old, new) if one.misrouted)}:
            rise[agent] += new.cost(cost) - old.cost(cost) if cost else 1
    agents = (_difference(name, own) for name, own in sorted(hits.items()) if rise[name] > 0)
    return sorted((one for one in agents if one.lost > one.gained), key=lambda a: a.gained - a.lost)


def _difference(name: str, values: Sequence[tuple[float, float]]) -> Difference:
    rises, rows = [new - old for old, new in values], len(values)
    up, down = sum(rise > 0 for rise in rises), sum(rise < 0 for rise in rises)
    is_share = isinstance(values[0][0], bool)
    interval = paired_difference(up, down, rows) if is_share else mean_interval(rises)
    old, new = map(fmean, zip(*values, strict=True))
    return Difference(name, rows, old, new, fmean(rises), up, down, interval)


def _change(old: Outcome, new: Outcome) -> Change:
    """A fallback lies between the right agent and a wrong one."""
    gain = (new.ends_right - new.misrouted) - (old.ends_right - old.misrouted)
    effect = "better" if gain > 0 else "worse" if gain < 0 else "neither"
    row = new.row
    return Change(row.text, row.agent, old.decision.agent, new.decision.agent, effect, row.place)
