"""Follow each kind of advice as a user would. A trial is one figure, before and after."""

import random
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from benchmarks.advice.team import Team
from router_model.agents.capabilities import OUT_OF_SCOPE
from router_model.bundle.contents import Goal
from router_model.config.document import document_from
from router_model.rules.loading import parse_rules
from training.data.rows import Row
from training.evaluate.outcomes import Outcome, outcomes_of
from training.report.advice import DEFAULT_MISROUTE_COST, MORE_ROWS, Advice, advice_for, rows_to_add

_DRAWS = 5  # of half the rows, for advice that needs no training


@dataclass(frozen=True)
class Trial:
    name: str
    before: float
    after: float


class Follower:
    def __init__(self, team: Team, scratch: Path, rng: random.Random) -> None:
        self.team, self.scratch, self.rng = team, scratch, rng
        self.bundle = team.trained([], scratch)
        self.read = list(outcomes_of(self.bundle, team.read))
        self.measured = list(outcomes_of(self.bundle, team.measured))

    def trials(self) -> list[Trial]:
        kinds = (self._weak_agents, self._out_of_scope, self._rules, self._cost, self._precision)
        return [trial for kind in kinds for trial in kind()]

    def _weak_agents(self) -> Iterator[Trial]:
        """More labels nearly always help, so the rival is as many labels at random."""
        if not (weak := [one.subject for one in _advice("weak_agent", self.read)]):
            return
        logged = Counter(row.agent for row in self.team.logs)
        inside = [row for row in self.team.unlabelled if row.agent != OUT_OF_SCOPE]
        own = {name: [row for row in inside if row.agent == name] for name in weak}
        more = [row for name in weak for row in own[name][: rows_to_add(logged[name])]]
        advised, at_random = self._retrained(more), self._retrained(inside[: len(more)])
        yield Trial("weak_agent", _right(self.measured), _right(advised))
        yield Trial("weak_agent_random", _right(at_random), _right(advised))
        before, after = ([o for o in side if o.label in weak] for side in (at_random, advised))
        yield Trial("weak_agent_own", _right(before), _right(after))

    def _out_of_scope(self) -> Iterator[Trial]:
        if _advice("out_of_scope", self.read):
            outside = [row for row in self.team.unlabelled if row.agent == OUT_OF_SCOPE]
            through = [one.row for one in outcomes_of(self.bundle, outside) if one.routed]
            after = self._retrained(through[:MORE_ROWS])
            yield Trial("out_of_scope", _right(self.measured), _right(after))
            yield Trial("out_of_scope_cost", _cost(self.measured), _cost(after))

    def _rules(self) -> Iterator[Trial]:
        """Each agent gets a pinned rule for the commonest long word of its logs."""
        rules = {}
        for name in (agent.name for agent in self.bundle.agents):
            logged = " ".join(row.text for row in self.team.logs if row.agent == name)
            ((word, _),) = Counter(re.findall(r"[a-z]{4,}", logged.lower())).most_common(1)
            match = [{"field": "text", "word": word}]
            rules[name] = {"name": name, "agent": name, "pinned": True, "match": match}

        def outcomes(rows: Sequence[Row]) -> list[Outcome]:
            parsed = parse_rules(document_from({"rules": list(rules.values())}, "rules"))
            return list(outcomes_of(self.bundle.overridden(parsed, None), rows))

        read = outcomes(self.team.read)
        if harmful := _advice("rule", read):
            before = _cost(outcomes(self.team.measured))
            for advice in harmful:
                del rules[advice.subject]
            yield Trial("rule", before, _cost(outcomes(self.team.measured)))

    def _cost(self) -> Iterator[Trial]:
        """A team states a cost for a model with the default threshold, or has set one too high."""
        for now, cost in ((0.5, None), (0.5, 5), (0.5, 10), (0.9, None)):
            for advised in self._thresholds("threshold", now, Goal(misroute_cost=cost)):
                costs = (self._cost_at(t, cost or DEFAULT_MISROUTE_COST) for t in (now, advised))
                yield Trial("threshold", *costs)

    def _precision(self) -> Iterator[Trial]:
        for target in (0.85, 0.9, 0.95):
            for advised in self._thresholds("precision", 0.5, Goal(precision=target)):
                before, after = (
                    fmean(one.right for one in self.measured if one.routed_at(threshold))
                    for threshold in (0.5, advised)
                )
                yield Trial("precision", before >= target, after >= target)

    def _thresholds(self, kind: str, now: float, goal: Goal) -> Iterator[float]:
        bundle = self.bundle.overridden(None, now)
        same = now == self.bundle.policy.threshold
        read = self.read if same else list(outcomes_of(bundle, self.team.read))
        for _ in range(_DRAWS):
            drawn = self.rng.sample(read, len(read) // 2)
            yield from (float(one.subject) for one in _advice(kind, drawn, goal))

    def _cost_at(self, threshold: float, cost: float) -> float:
        return fmean(cost * (not o.right) if o.routed_at(threshold) else 1 for o in self.measured)

    def _retrained(self, more: list[Row]) -> list[Outcome]:
        return list(outcomes_of(self.team.trained(more, self.scratch), self.team.measured))


def _advice(kind: str, outcomes: Sequence[Outcome], goal: Goal | None = None) -> list[Advice]:
    return [one for one in advice_for(outcomes, goal or Goal()) if one.kind == kind]


def _right(outcomes: Sequence[Outcome]) -> float:
    return fmean(outcome.ends_right for outcome in outcomes)


def _cost(outcomes: Sequence[Outcome]) -> float:
    return fmean(outcome.cost(DEFAULT_MISROUTE_COST) for outcome in outcomes)
