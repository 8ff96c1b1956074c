"""What to do next: fixes, ordered by the rows that each could put right."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from router_model.bundle.contents import Bundle
from training.data.checks import rows_phrase
from training.data.rows import Row
from training.evaluate.metrics import is_success
from training.evaluate.outcomes import Outcome, facts_of

_OF_A_KIND = 5
_EXAMPLES = 3
_FEW_ROWS = 20
_SURE = 0.9
_THRESHOLDS = [step / 20 for step in range(2, 20)]
_WORTH_MOVING = 0.01  # of the rows, and at least two


@dataclass(frozen=True)
class Fix:
    gain: int  # rows of this evaluation, at most
    finding: str
    remedy: str
    examples: Sequence[Outcome] = ()


def fixes_for(outcomes: Sequence[Outcome], bundle: Bundle, other_rows: Sequence[Row]) -> list[Fix]:
    """`other_rows` also count when asking whether a rule ever fires."""
    kinds = (
        _confusions(outcomes),
        _short_of_rows(outcomes, bundle),
        _suspect_labels(outcomes),
        _false_accepts(outcomes),
        _overruling_rules(outcomes),
        _idle_rules(outcomes, other_rows, bundle),
        _threshold(outcomes, bundle),
    )
    best = [fix for kind in kinds for fix in sorted(kind, key=lambda fix: -fix.gain)[:_OF_A_KIND]]
    return sorted(best, key=lambda fix: -fix.gain)


def _fix(outcomes: Sequence[Outcome], finding: str, remedy: str) -> Fix:
    surest = sorted(outcomes, key=lambda outcome: -outcome.confidence)
    return Fix(len(outcomes), finding, remedy, surest[:_EXAMPLES])


def _confusions(outcomes: Sequence[Outcome]) -> Iterator[Fix]:
    pairs: defaultdict[tuple[str, ...], list[Outcome]] = defaultdict(list)
    for outcome in outcomes:
        if outcome.misranked:
            pairs[tuple(sorted((outcome.label, outcome.first)))].append(outcome)
    for (first, second), mixed in pairs.items():
        yield _fix(
            mixed,
            f'"{first}" and "{second}" get confused.',
            "Label more requests like these, add not_good_at lines, or merge the two agents.",
        )


def _short_of_rows(outcomes: Sequence[Outcome], bundle: Bundle) -> Iterator[Fix]:
    enough = max(_FEW_ROWS, statistics.median(agent.rows for agent in bundle.agents) / 4)
    missed: defaultdict[str, list[Outcome]] = defaultdict(list)
    for outcome in outcomes:
        if outcome.in_scope and not is_success(outcome):
            missed[outcome.label].append(outcome)
    trained = Counter({agent.name: agent.rows for agent in bundle.agents})
    for name in sorted(trained.keys() | missed.keys()):
        if trained[name] < enough:
            yield _fix(
                missed[name],
                f'"{name}" is short of rows: it was trained on {rows_phrase(trained[name])}.',
                f"Label about {enough - trained[name]:.0f} more, or add examples to its file.",
            )


def _suspect_labels(outcomes: Sequence[Outcome]) -> Iterator[Fix]:
    sure = [outcome for outcome in outcomes if not outcome.right and outcome.confidence >= _SURE]
    if sure:
        yield _fix(
            sure,
            "Suspect labels: the model is sure of another agent.",
            "Check these rows, and run `reach-router audit` on the training logs.",
        )


def _false_accepts(outcomes: Sequence[Outcome]) -> Iterator[Fix]:
    if routed := [outcome for outcome in outcomes if outcome.routed and not outcome.in_scope]:
        yield _fix(
            routed,
            "Out-of-scope requests get through.",
            "Label some like these as out_of_scope, or raise --out-of-scope-share.",
        )


def _overruling_rules(outcomes: Sequence[Outcome]) -> Iterator[Fix]:
    harm: defaultdict[str, list[Outcome]] = defaultdict(list)
    helped: Counter[str] = Counter()
    for outcome in outcomes:
        if rule := outcome.decision.rule:
            helped[rule] += is_success(outcome) and not outcome.right
            if outcome.right and not is_success(outcome):
                harm[rule].append(outcome)
    for rule, overruled in harm.items():
        yield _fix(
            overruled,
            f'Rule "{rule}" overrules right answers. It mends {helped[rule]} wrong ones.',
            "Narrow it, or unpin it." if overruled[0].decision.reason == "pinned" else "Narrow it.",
        )


def _idle_rules(
    outcomes: Sequence[Outcome], other_rows: Sequence[Row], bundle: Bundle
) -> Iterator[Fix]:
    rows = [*(outcome.row for outcome in outcomes), *other_rows]
    others = (facts_of(row, bundle) for row in other_rows)
    idle = list(bundle.policy.rules.rules)
    for facts in chain((outcome.facts for outcome in outcomes), others):
        idle = [rule for rule in idle if not rule.matches(facts)]
    if idle and rows:
        blind = "" if any(row.context for row in rows) else " No row has a context to test, though."
        names = ", ".join(f'"{rule.name}"' for rule in idle)
        yield Fix(
            0,
            f"Rules that never fire on these {len(rows):,} rows: {names}.",
            f"Check their spelling, or remove them.{blind}",
        )


def _threshold(outcomes: Sequence[Outcome], bundle: Bundle) -> Iterator[Fix]:
    policy = bundle.policy
    open_rows = [outcome for outcome in outcomes if outcome.decision.reason != "pinned"]

    def falls_back_correctly(outcome: Outcome) -> bool:
        matching = (rule.agent for rule in policy.rules.rules if rule.matches(outcome.facts))
        by_rule = next(matching, None)
        agent = by_rule or policy.rules.default_agent
        return agent == outcome.row.agent or not (outcome.in_scope or by_rule)

    falls_back_well = list(map(falls_back_correctly, open_rows))

    def tally(threshold: float) -> tuple[int, int]:
        """Count the rows that end at the right agent, and those that the model misroutes."""
        tried = replace(policy, threshold=threshold)
        well = misrouted = 0
        for outcome, as_fallback in zip(open_rows, falls_back_well, strict=True):
            routed = outcome.confidence >= tried.threshold_for(outcome.first)
            well += outcome.right if routed else as_fallback
            misrouted += routed and not outcome.right
        return well, misrouted

    best = max(_THRESHOLDS, key=lambda value: (tally(value)[0], -abs(value - policy.threshold)))
    (well, misrouted), (well_now, misrouted_now) = tally(best), tally(policy.threshold)
    if well - well_now >= max(2, _WORTH_MOVING * len(outcomes)):
        blind = best < policy.threshold and all(outcome.in_scope for outcome in outcomes)
        yield Fix(
            well - well_now,
            f"At a threshold of {best:g}, more rows would end in the right place. The model would "
            f"send {misrouted} to a wrong agent, against {misrouted_now} now.",
            "These rows hold no out-of-scope request, and a lower threshold lets more of those "
            "through. Label some before you lower it."
            if blind
            else f"Try --threshold {best:g}, and confirm it on other rows.",
        )
