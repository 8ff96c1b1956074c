"""What the router did with each labelled row."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from router_model import Router
from router_model.agents.capabilities import OUT_OF_SCOPE
from router_model.agents.labels import Labels
from router_model.bundle.contents import Bundle
from router_model.model.confidence import Prediction
from router_model.routing.decide import decide
from router_model.schema.decision import Verdict
from router_model.schema.identity import clipped
from training.data.rows import Row

_QUOTED = 6000  # characters of a turn
_EXCERPT = 80


@dataclass(frozen=True)
class Outcome:
    row: Row
    label: str  # `out_of_scope` also for a fallback agent that the model does not choose
    accepted: frozenset[str]  # the label, and the agents that a split has made of it or it of
    bundle: Bundle = field(repr=False, compare=False)  # the one that decided
    prediction: Prediction | None = field(repr=False, compare=False)
    decision: Verdict
    milliseconds: float
    by_rules: str | None  # with no model; None where no rule matches
    by_tfidf: str | None = None  # known only to a training run, which has the logs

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
    def predicted(self) -> str:
        """The confusion matrix's column. A row out of scope counts against whoever got it."""
        if self.in_scope:
            return self.label if self.right else self.first
        return str(self.decision.agent) if self.misrouted else OUT_OF_SCOPE

    @property
    def confidence(self) -> float:
        return self.decision.confidence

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

    @property
    def why(self) -> str:
        rule, reason, at = self.decision.rule, self.decision.reason, f"at {self.confidence:.2f}"
        if self.routed:
            return f"the model chose it, {at}"
        model = "the first candidate was right" if self.right else f"the model said {self.first}"
        if reason == "pinned":
            return f'the pinned rule "{rule}" decided; {model}, {at}'
        cause = f'rule "{rule}" decided' if rule else "it fell back"
        return f"{cause}: {model}, but {at} ({reason})"

    def to_dict(self) -> dict[str, Any]:
        *earlier, text = (quoted(turn.text) for turn in self.row.turns)
        roles = ("user" if turn.by_user else "assistant" for turn in self.row.turns)
        return {
            "text": text,
            "ask": quoted(self.prediction.ask) if self.prediction else "",
            "earlier_turns": list(map("{}: {}".format, roles, earlier)),
            "label": self.row.agent,
            "agent": self.decision.agent,
            "why": self.why,
            "first_candidate": self.first,
            "confidence": self.confidence,
            "decided_by": self.decision.source,
            "place": self.row.place,
        }


def outcomes_of(
    bundle: Bundle,
    rows: Sequence[Row],
    labels: Labels | None = None,
    predictions: Sequence[Prediction] | None = None,
) -> Iterator[Outcome]:
    """Decide each row as the service does, with these `predictions` if they are given.

    `labels` tell of splits.
    """
    router, splits = Router(bundle), labels or bundle.policy.labels
    names = {agent.name for agent in bundle.agents}
    catch_all = bundle.policy.rules.fallback_agents - names

    @cache
    def accepted(label: str) -> frozenset[str]:
        wholes = (n for n in names | bundle.policy.rules.agents if label in splits.successors(n))
        return frozenset((label, *splits.successors(label), *wholes))

    for at, row in enumerate(row.with_context(bundle.context_fields) for row in rows):
        request, start = row.request(), time.perf_counter()
        prediction = predictions[at] if predictions else router.predict(request)
        decision = router.decide(request, prediction)
        milliseconds = 1000 * (time.perf_counter() - start)
        ruled = decide(request, row.text, "router_unavailable", bundle.policy)
        by_rules = ruled.agent if ruled.source == "rule" else None
        label = OUT_OF_SCOPE if row.agent in catch_all else row.agent
        yield Outcome(
            row, label, accepted(row.agent), bundle, prediction, decision, milliseconds, by_rules
        )


def decided_again(outcomes: Sequence[Outcome], **policy: Any) -> list[Outcome]:
    """Decide one model's predictions under other `rules` or another `threshold`."""
    bundle = replace(outcomes[0].bundle, policy=replace(outcomes[0].bundle.policy, **policy))
    router = Router(bundle)
    return [
        replace(one, bundle=bundle, decision=router.decide(one.row.request(), one.prediction))
        for one in outcomes
    ]


def distinct(outcomes: Sequence[Outcome]) -> list[Outcome]:
    """A request that is logged a thousand times is still one piece of evidence."""
    return list({(one.row.key, one.row.agent): one for one in outcomes}.values())


def wrong_rows(outcomes: Sequence[Outcome]) -> list[dict[str, Any]]:
    """List every row that ends wrong: misroutes first, and among them the most confident."""
    wrong = [outcome for outcome in outcomes if not outcome.ends_right]
    wrong.sort(key=lambda outcome: (not outcome.misrouted, -outcome.confidence))
    return [outcome.to_dict() for outcome in wrong]


def quoted(text: str) -> str:
    """More people read a report than the logs."""
    return clipped(text, _QUOTED, masked=True)


def excerpt(text: str) -> str:
    """It is masked first, since a number or an address that is cut short would not be found."""
    return " ".join(quoted(text).split())[:_EXCERPT]
