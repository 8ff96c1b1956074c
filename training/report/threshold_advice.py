"""Whether another threshold would serve the goal better."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from router_model.bundle.contents import Bundle, Goal
from training.calibrate.threshold import WeightedSample, fit_threshold, threshold_for_cost
from training.data.survey import rows_phrase
from training.evaluate.outcomes import DEFAULT_MISROUTE_COST, Outcome
from training.report.evidence import MIN_ROWS, Advice, beyond_chance

_THRESHOLDS = [step / 20 for step in range(2, 20)]


def threshold_advice(outcomes: Sequence[Outcome], bundle: Bundle, goal: Goal) -> Iterator[Advice]:
    """A precision target comes first. Beyond it, the cost of a misroute decides."""
    now = bundle.policy.threshold
    advice = _for_precision(outcomes, goal.precision, now) if goal.precision else None
    if advice := advice or _for_cost(outcomes, goal, now):
        yield advice


def _for_precision(outcomes: Sequence[Outcome], target: float, now: float) -> Advice | None:
    routed = [outcome for outcome in outcomes if outcome.routed]
    answers = np.array([(one.confidence, one.right, 1) for one in routed], float).reshape(-1, 3)
    if not routed or (precision := answers[:, 1].mean()) >= target:
        return None
    fitted = fit_threshold(WeightedSample(*answers.T), target)
    threshold = math.floor(1000 * fitted.threshold) / 1000
    stopped = [outcome for outcome in routed if not outcome.routed_at(threshold)]
    wrong, right = ([one for one in stopped if one.right == hit] for hit in (False, True))
    if not fitted.supported or threshold <= now or len(wrong) < MIN_ROWS:
        return None
    return Advice(
        "precision",
        f"{threshold:g}",
        f"The precision is {precision:.1%}, under the target of {100 * target:g}%.",
        f"Raise the threshold to {threshold:g}. That holds back {len(wrong):,} wrong answers and "
        f"{len(right):,} right ones.",
        wrong,
        right,
    )


def _for_cost(outcomes: Sequence[Outcome], goal: Goal, now: float) -> Advice | None:
    cost = goal.misroute_cost or DEFAULT_MISROUTE_COST
    by_theory = round(threshold_for_cost(cost), 3)
    # Only a random sample shows how much off-topic traffic a lower threshold would let in.
    sampled = all(outcome.row.random_sample for outcome in outcomes)
    lowest = now if goal.precision else 0 if sampled else min(now, by_theory)
    open_rows = [outcome for outcome in outcomes if outcome.routed_at(0)]
    gains = [_gain_of_deciding(outcome, cost) for outcome in open_rows]

    def savings(threshold: float) -> list[float]:
        pairs = zip(open_rows, gains, strict=True)
        return [gain * (one.routed_at(threshold) - one.routed) for one, gain in pairs]

    tried = [threshold for threshold in {*_THRESHOLDS, by_theory, now} if threshold >= lowest]
    best = max(tried, key=lambda threshold: (sum(savings(threshold)), -abs(threshold - now)))
    if not beyond_chance(savings(best)):
        return None
    moved = list(zip(open_rows, savings(best), strict=True))
    better, worse = [one for one, s in moved if s > 0], [one for one, s in moved if s < 0]
    if len(better) < MIN_ROWS:
        return None
    return Advice(
        "threshold",
        f"{best:g}",
        f"A threshold of {best:g} costs less, if one wrong agent is worth {cost:g} fallbacks.",
        f"Counted in fallbacks, it saves {sum(s for _, s in moved if s > 0):g} on "
        f"{rows_phrase(len(better))}, and loses {sum(-s for _, s in moved if s < 0):g} on "
        f"{len(worse):,}. Give `--threshold {best:g}` to `train` or `serve`.",
        better,
        worse,
    )


def _gain_of_deciding(outcome: Outcome, cost: float) -> float:
    """Return what the row saves if the model decides it, and not what comes after the model."""
    policy, left = outcome.bundle.policy, outcome
    if outcome.routed and not policy.rules.rules:
        return 1 - outcome.cost(cost)
    if outcome.routed:
        left = outcome.under(replace(policy, threshold=math.inf))
    return left.cost(cost) - (0 if outcome.right else cost)
