"""The conditions of the gate. Each objection is a sentence for the user."""

from collections import Counter
from collections.abc import Iterator, Sequence

from scipy.stats import binom

from router_model.intervals import wilson
from training.data.survey import rows_phrase
from training.evaluate.comparison import Comparison, Difference
from training.evaluate.display import why
from training.evaluate.outcomes import Outcome

MIN_ROWS = 30
ACCURACIES = ("decision_accuracy", "accuracy")

_AGENT_LOSS = 0.2  # of its rows
_P_VALUE = 0.05
_COLLAPSE = 3  # rows that were right, of which none is left
_NAMED = 20  # requests that must pass


def too_few_rows(outcomes: Sequence[Outcome]) -> Iterator[str]:
    if (count := sum(outcome.in_scope for outcome in outcomes)) < MIN_ROWS:
        yield (
            f"The gate needs {MIN_ROWS} in-scope rows that are new to the models, and has {count}. "
            "Label more requests, and keep them out of training. A few requests that must never "
            "go wrong belong in --must-pass."
        )


def guessing(outcomes: Sequence[Outcome]) -> Iterator[str]:
    """Go agent by agent, or naming the commonest one would do on skewed logs."""
    inside = [outcome for outcome in outcomes if outcome.in_scope]
    if len(inside) < MIN_ROWS:
        return
    rows = Counter(outcome.label for outcome in inside)
    recall = sum(outcome.right / rows[outcome.label] for outcome in inside) / len(rows)
    if wilson(recall, len(inside))[0] <= 1.2 / max(2, len(rows)):
        yield (
            f"The new model finds {recall:.0%} of an agent's rows on average, which is hardly "
            "better than guessing. Check the labels with `reach-router audit`."
        )


def imprecise(
    outcomes: Sequence[Outcome], target: float, comparison: Comparison | None
) -> Iterator[str]:
    """A shortfall that may be chance passes only if the old model did no better on these rows."""
    hits = [outcome.right for outcome in outcomes if outcome.routed]
    if not hits or (precision := sum(hits) / len(hits)) >= target:
        return
    before = comparison.old_metrics["routed_precision"] if comparison else None
    if binom.cdf(sum(hits), len(hits), target) < _P_VALUE or precision < (before or 0):
        against = "" if before is None else f", and the old model's {before:.1%}"
        yield (
            f"routed_precision is {precision:.1%} ({sum(hits):,} of {len(hits):,}), against the "
            f"target of {100 * target:g}%{against}. It needs a higher threshold, from `calibrate` "
            "on a random sample or from `train`. To ask for less, give `promote` a lower "
            "--target-precision."
        )


def must_pass_failures(failed: Sequence[Outcome]) -> Iterator[str]:
    for outcome in failed[:_NAMED]:
        row, text = outcome.row, " ".join(outcome.row.text.split())[:80]
        yield (
            f'{row.place}: "{text}" must go to {row.agent}, and goes to '
            f"{outcome.decision.agent or 'no agent'}: {why(outcome)}."
        )
    if len(failed) > _NAMED:
        yield f"... and {rows_phrase(len(failed) - _NAMED)} more of --must-pass. --json lists all."


def regressions(
    comparison: Comparison, tolerance: float, misroute_cost: float | None
) -> Iterator[str]:
    """A stated cost takes the place of `decision_accuracy`, to which all mistakes are alike."""
    for agent in comparison.missing_agents:
        yield (
            f'The new model has lost the agent "{agent}". If it was renamed, merged or split, say '
            "so with `aliases` or `replaces`. If you mean it to be gone, use --retire."
        )
    figures = comparison.figures
    for name in ("accuracy",) if misroute_cost else ACCURACIES:
        if (figure := figures.get(name)) is None:
            continue
        if figure.lost - figure.gained > tolerance * figure.rows or figure.interval[1] < 0:
            beyond = "chance" if figure.interval[1] < 0 else f"the {100 * tolerance:g} allowed"
            yield f"{name} falls by {-100 * figure.change:.1f} points, more than {beyond}."
    if misroute_cost and (cost := figures.get("cost")):
        # One more misroute is within the noise of any training, however much it costs.
        allowed = max(tolerance * cost.rows, misroute_cost)
        if round(cost.change * cost.rows, 6) > allowed or cost.interval[0] > 0:
            before, after = figures["misroute_rate"].totals
            yield (
                f"With one wrong agent worth {misroute_cost:g} fallbacks, a request costs "
                f"{cost.new:.3f} in place of {cost.old:.3f}. Rows at a wrong agent: {after:,}, "
                f"against {before:,}."
            )
    for own in filter(_is_harmed, comparison.worse_agents):
        before, after = own.totals
        yield f'"{own.name}" falls from {before} to {after} right, of {own.rows} rows.'


def _is_harmed(agent: Difference) -> bool:
    """A large total can hide one agent's collapse. A few rows flip at every training, though."""
    unlikely = binom.cdf(agent.gained, agent.gained + agent.lost, 0.5) < _P_VALUE
    large = (agent.lost - agent.gained) / agent.rows >= _AGENT_LOSS
    return (unlikely and large) or (agent.lost >= _COLLAPSE and not agent.new)
