"""What to do next, where the rows bear it out."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.stats import hypergeom

from router_model.bundle.contents import Goal
from router_model.intervals import mean_interval
from training.calibrate.threshold import WeightedSample, fit_threshold, threshold_for_cost
from training.evaluate.outcomes import Outcome, decided_again, distinct
from training.progress import rows_phrase

_MISROUTE_COST = 2.0  # the cost from which the default threshold follows
_MORE_ROWS = 20  # the least that it is worth asking for
_MIN_ROWS = 3  # that bear out a piece of advice
_WEAK_AGENTS = 5
_P_VALUE = 0.05


@dataclass(frozen=True)
class Advice:
    kind: Literal["weak_agent", "out_of_scope", "rule", "threshold", "precision"]
    subject: str  # the agent, the rule or the threshold
    finding: str
    remedy: str
    rows: Sequence[Outcome]  # that bear it out
    against: Sequence[Outcome] = ()  # that following it would leave worse off


def advice_for(outcomes: Sequence[Outcome], goal: Goal) -> list[Advice]:
    """Return the advice that these rows bear out, with the most rows to gain first."""
    outcomes, cost = distinct(outcomes), goal.misroute_cost or _MISROUTE_COST
    found = sorted(weak_agents(outcomes), key=lambda one: -len(one.rows))[:_WEAK_AGENTS]
    found += [*_out_of_scope(outcomes), *_harmful_rules(outcomes, cost)]
    found += list(_for_precision(outcomes, goal.precision)) or _for_cost(outcomes, cost, goal)
    found = [advice for advice in found if len(advice.rows) >= _MIN_ROWS]
    return sorted(found, key=lambda one: (len(one.against) - len(one.rows), one.subject))


def weak_agents(outcomes: Sequence[Outcome]) -> Iterator[Advice]:
    """Fisher's exact test, with Bonferroni's correction: of many equal agents, one looks worst."""
    trained = {agent.name: agent.rows for agent in outcomes[0].bundle.agents}
    judged = [one for one in outcomes if one.label in trained and one.decision.reason != "pinned"]
    rows, missed = Counter(one.label for one in judged), [o for o in judged if not o.ends_right]
    for name, count in Counter(outcome.label for outcome in missed).items():
        if hypergeom.sf(count - 1, len(judged), len(missed), rows[name]) >= _P_VALUE / len(rows):
            continue
        own = [outcome for outcome in missed if outcome.label == name]
        finding = f'"{name}" misses {count:,} of its {rows[name]:,} rows, against '
        finding += f"{(len(missed) - count) / (len(judged) - rows[name]):.0%} for the other agents."
        for rival, taken in Counter(one.first for one in own if not one.right).most_common(1):
            finding += f' {taken:,} are taken for "{rival}".' * (taken >= _MIN_ROWS)
        # Accuracy grows with the logarithm of an agent's rows, so it takes a doubling to show.
        remedy = f"Label about {max(_MORE_ROWS, trained[name]):,} more requests for it. It was "
        remedy += f"trained on {rows_phrase(trained[name])}."
        yield Advice("weak_agent", name, finding, remedy, own)


def _out_of_scope(outcomes: Sequence[Outcome]) -> Iterator[Advice]:
    outside = [outcome for outcome in outcomes if not outcome.in_scope]
    routed = [outcome for outcome in outside if outcome.routed]
    finding = f"{len(routed):,} of {len(outside):,} out-of-scope requests get through."
    remedy = f"Label about {_MORE_ROWS} more like these as out_of_scope, and train on them."
    yield Advice("out_of_scope", "", finding, remedy, routed)


def _harmful_rules(outcomes: Sequence[Outcome], cost: float) -> Iterator[Advice]:
    """Decide each rule's rows again without it."""
    rules = outcomes[0].bundle.policy.rules
    for name in filter(None, {outcome.decision.rule for outcome in outcomes}):
        own = [outcome for outcome in outcomes if outcome.decision.rule == name]
        others = replace(rules, rules=tuple(rule for rule in rules.rules if rule.name != name))
        without = decided_again(own, rules=others)
        harmed, helped = _beyond_chance(own, _costs(own, cost) - _costs(without, cost))
        finding = f'Rule "{name}" harms {rows_phrase(len(harmed))}, and helps {len(helped):,}.'
        yield Advice("rule", name, finding, "Remove it, or narrow it.", harmed, helped)


def _for_precision(outcomes: Sequence[Outcome], target: float | None) -> Iterator[Advice]:
    routed = [outcome for outcome in outcomes if outcome.routed]
    answers = np.array([(one.confidence, one.right, 1) for one in routed], float)
    if not target or not routed or (precision := answers[:, 1].mean()) >= target:
        return
    fitted = fit_threshold(WeightedSample(*answers.T), target)
    threshold = math.floor(1000 * fitted.threshold) / 1000
    stopped = [outcome for outcome in routed if not outcome.routed_at(threshold)]
    wrong, right = ([one for one in stopped if one.right == hit] for hit in (False, True))
    if fitted.supported and len(wrong) >= _MIN_ROWS:
        finding = f"The precision is {precision:.1%}, under the target of {100 * target:g}%."
        remedy = f"Raise the threshold to {threshold:g}. That holds back {len(wrong):,} wrong "
        remedy += f"answers and {len(right):,} right ones."
        yield Advice("precision", f"{threshold:g}", finding, remedy, wrong, right)


def _for_cost(outcomes: Sequence[Outcome], cost: float, goal: Goal) -> Iterator[Advice]:
    now, by_theory = outcomes[0].bundle.policy.threshold, round(threshold_for_cost(cost), 3)
    # Only a random sample shows how much off-topic traffic a lower threshold would let in.
    sampled = all(outcome.row.random_sample for outcome in outcomes)
    lowest = now if goal.precision else 0 if sampled else min(now, by_theory)
    always, never = (_costs(decided_again(outcomes, threshold=t), cost) for t in (0, math.inf))
    costs = {
        threshold: np.where([one.routed_at(threshold) for one in outcomes], always, never)
        for threshold in (now, by_theory, *(step / 20 for step in range(2, 20)))
        if threshold >= lowest
    }
    best = min(costs, key=lambda threshold: (costs[threshold].sum(), abs(threshold - now)))
    better, worse = _beyond_chance(outcomes, costs[now] - costs[best])
    finding = f"A threshold of {best:g} costs less, if one wrong agent is worth {cost:g} fallbacks."
    remedy = f"It helps {rows_phrase(len(better))} and harms {len(worse):,}. Give "
    remedy += f"`--threshold {best:g}` to `train` or `serve`."
    yield Advice("threshold", f"{best:g}", finding, remedy, better, worse)


def _costs(outcomes: Sequence[Outcome], misroute_cost: float) -> np.ndarray:
    return np.array([outcome.cost(misroute_cost) for outcome in outcomes])


def _beyond_chance(
    outcomes: Sequence[Outcome], savings: np.ndarray
) -> tuple[list[Outcome], list[Outcome]]:
    """Return the rows that gain by a change and those that lose, if it saves more than luck."""
    if mean_interval(savings.tolist())[0] < 0:
        return [], []
    gain, lose = np.flatnonzero(savings > 0).tolist(), np.flatnonzero(savings < 0).tolist()
    return [outcomes[at] for at in gain], [outcomes[at] for at in lose]
