"""What to do next. `benchmarks/advice` follows each kind, and measures it on other rows."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from router_model.bundle.contents import Bundle, Goal
from router_model.intervals import ONE_SIDED, wilson_low
from training.data.survey import rows_phrase
from training.evaluate.outcomes import DEFAULT_MISROUTE_COST, Outcome, distinct
from training.report.evidence import MIN_ROWS, Advice, beyond_chance
from training.report.threshold_advice import threshold_advice

MORE_ROWS = 20  # the least that it is worth asking for

_WEAK_AGENTS = 5


def advice_for(outcomes: Sequence[Outcome], bundle: Bundle, goal: Goal) -> list[Advice]:
    """Return the advice that these rows bear out, with the most rows to gain first."""
    outcomes = distinct(outcomes)
    found = [
        *_most_rows_first(list(_weak_agents(outcomes, bundle)))[:_WEAK_AGENTS],
        *_out_of_scope(outcomes),
        *_harmful_rules(outcomes, goal.misroute_cost or DEFAULT_MISROUTE_COST),
        *threshold_advice(outcomes, bundle, goal),
    ]
    return _most_rows_first(found)


def rows_to_add(trained_rows: int) -> int:
    """Accuracy grows with the logarithm of an agent's rows, so it takes a doubling to show."""
    return max(MORE_ROWS, trained_rows)


def _most_rows_first(advice: list[Advice]) -> list[Advice]:
    return sorted(advice, key=lambda one: (len(one.against) - len(one.rows), one.subject))


def _weak_agents(outcomes: Sequence[Outcome], bundle: Bundle) -> Iterator[Advice]:
    """Find the agents whose rows the model misses more often than chance allows."""
    trained: Counter[str] = Counter()
    for agent in bundle.agents:  # after a merge, one name stands for several
        trained[agent.name] += agent.rows
    judged = [one for one in outcomes if one.label in trained and one.decision.reason != "pinned"]
    rows = Counter(outcome.label for outcome in judged)
    missed: defaultdict[str, list[Outcome]] = defaultdict(list)
    for outcome in judged:
        if not outcome.ends_right:
            missed[outcome.label].append(outcome)
    all_missed = sum(map(len, missed.values()))
    for name, own in missed.items():
        elsewhere = (all_missed - len(own)) / max(1, len(judged) - rows[name])
        least = wilson_low(len(own) / rows[name], rows[name], ONE_SIDED)
        if len(own) < MIN_ROWS or least <= elsewhere:
            continue
        finding = f'"{name}" misses {len(own):,} of its {rows[name]:,} rows, against '
        finding += f"{elsewhere:.0%} for the other agents."
        for rival, count in Counter(one.first for one in own if one.misranked).most_common(1):
            finding += f' {count:,} are taken for "{rival}".' if count >= MIN_ROWS else ""
        remedy = f"Label about {rows_to_add(trained[name]):,} more requests for it. It was "
        remedy += f"trained on {rows_phrase(trained[name])}."
        yield Advice("weak_agent", name, finding, remedy, own)


def _out_of_scope(outcomes: Sequence[Outcome]) -> Iterator[Advice]:
    outside = [outcome for outcome in outcomes if not outcome.in_scope]
    if len(routed := [outcome for outcome in outside if outcome.routed]) >= MIN_ROWS:
        yield Advice(
            "out_of_scope",
            "",
            f"{len(routed):,} of {len(outside):,} out-of-scope requests get through.",
            f"Label about {MORE_ROWS} more like these as out_of_scope, and train on them.",
            routed,
        )


def _harmful_rules(outcomes: Sequence[Outcome], cost: float) -> Iterator[Advice]:
    """Decide each rule's rows again without it."""
    decided: defaultdict[str, list[Outcome]] = defaultdict(list)
    for outcome in outcomes:
        if outcome.decision.rule:
            decided[outcome.decision.rule].append(outcome)
    for name, own in decided.items():
        savings = [one.cost(cost) - _without_rule(one, name).cost(cost) for one in own]
        harmed = [one for one, saved in zip(own, savings, strict=True) if saved > 0]
        helped = [one for one, saved in zip(own, savings, strict=True) if saved < 0]
        if beyond_chance(savings):
            finding = f'Rule "{name}" harms {rows_phrase(len(harmed))}, and helps {len(helped):,}.'
            yield Advice("rule", name, finding, "Remove it, or narrow it.", harmed, helped)


def _without_rule(outcome: Outcome, name: str) -> Outcome:
    policy = outcome.bundle.policy
    others = tuple(rule for rule in policy.rules.rules if rule.name != name)
    return outcome.under(replace(policy, rules=replace(policy.rules, rules=others)))
