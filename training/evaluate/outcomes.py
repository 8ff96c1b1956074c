"""What the router, and two simpler routers, did with each labelled row."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

from router_model import Decision, Router
from router_model.agents.capabilities import OUT_OF_SCOPE
from router_model.agents.labels import Labels
from router_model.bundle.contents import Bundle
from router_model.routing.decide import decide
from router_model.rules.policy import Policy
from router_model.text.normalisation import normalise
from training.data.rows import Row

DEFAULT_MISROUTE_COST = 2.0  # the cost from which the default threshold follows

_LEXICON_READS = 2000  # characters


@dataclass(frozen=True)
class Outcome:
    row: Row
    label: str  # `out_of_scope` also for a fallback agent that the model does not choose
    decision: Decision
    milliseconds: float
    by_rules: str | None  # with no model; None where no rule matches
    by_tfidf: str
    bundle: Bundle = field(repr=False, compare=False)  # the one that decided
    accepted: frozenset[str]  # the label, and the agents that a split has made of it or it of

    @property
    def in_scope(self) -> bool:
        return self.label != OUT_OF_SCOPE

    @property
    def first(self) -> str:
        """The first candidate, which is empty if every agent is retired."""
        return self.decision.candidates[0].agent if self.decision.candidates else ""

    @property
    def right(self) -> bool:
        return self.in_scope and self.first in self.accepted

    @property
    def confidence(self) -> float:
        return self.decision.confidence

    @property
    def misranked(self) -> bool:
        return self.in_scope and not self.right

    @property
    def routed(self) -> bool:
        return self.decision.source == "model"

    @property
    def fell_back(self) -> bool:
        """A rule that tests only `$reason`, or names the default agent, is a fallback too."""
        decision, rules = self.decision, self.bundle.policy.rules
        if decision.source != "rule":
            return not self.routed
        rule = next(rule for rule in rules.rules if rule.name == decision.rule)
        return rule.agent == rules.default_agent or rule.tests_only_reason

    @property
    def ends_right(self) -> bool:
        """Tell whether the whole decision, rules included, sent the row where it belongs."""
        return self.decision.agent in self.accepted or (not self.in_scope and self.fell_back)

    @property
    def misrouted(self) -> bool:
        return not (self.ends_right or self.fell_back)

    def cost(self, misroute_cost: float) -> float:
        """Return what the decision costs, counted in fallbacks."""
        return misroute_cost if self.misrouted else float(self.fell_back)

    def routed_at(self, threshold: float) -> bool:
        """Tell whether the model would decide the row, if the router had this threshold."""
        if self.decision.reason == "pinned" or not self.first:
            return False
        return self.confidence >= self.bundle.policy.threshold_for(self.first, threshold)

    def under(self, policy: Policy) -> "Outcome":
        """Decide the row again, with other rules or another threshold."""
        bundle = replace(self.bundle, policy=policy)
        return replace(self, bundle=bundle, decision=Router(bundle).route(self.row.request()))


def outcomes_of(
    bundle: Bundle, rows: Sequence[Row], labels: Labels | None = None
) -> Iterator[Outcome]:
    """Each row goes through `Router.route`, as it does in the service. `labels` tell of splits."""
    router, splits = Router(bundle), labels or bundle.policy.labels
    names = [agent.name for agent in bundle.agents]
    catch_all = bundle.policy.rules.fallback_agents - set(names)
    answers = {*names, *bundle.policy.rules.agents}

    @cache
    def accepted(label: str) -> frozenset[str]:
        wholes = (name for name in answers if label in splits.successors(name))
        return frozenset((label, *splits.successors(label), *wholes))

    for row in rows:
        request = row.request()
        start = time.perf_counter()
        decision = router.route(request)
        milliseconds = 1000 * (time.perf_counter() - start)
        ruled = decide(request, row.text, "router_unavailable", bundle.policy)
        lexical, _ = bundle.model.lexicon.score(normalise(row.text[:_LEXICON_READS]), len(names))
        yield Outcome(
            row=row,
            label=OUT_OF_SCOPE if row.agent in catch_all else row.agent,
            decision=decision,
            milliseconds=milliseconds,
            by_rules=ruled.agent if ruled.source == "rule" else None,
            by_tfidf=names[int(lexical.argmax())],
            bundle=bundle,
            accepted=accepted(row.agent),
        )


def distinct(outcomes: Sequence[Outcome]) -> list[Outcome]:
    """A request that is logged a thousand times is still one piece of evidence."""
    return list({(one.row.key, one.row.agent): one for one in outcomes}.values())
