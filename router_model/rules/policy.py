"""The user's side of a decision: rules and thresholds."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from router_model.agents.labels import Labels
from router_model.rules.conditions import Condition

DEFAULT_THRESHOLD = 0.5


@dataclass(frozen=True)
class Rule:
    name: str
    agent: str
    matches: Condition
    priority: int = 0
    pinned: bool = False


@dataclass(frozen=True)
class RuleSet:
    rules: tuple[Rule, ...] = ()  # in the order in which they are tried
    default_agent: str | None = None
    source: Mapping[str, Any] = field(default_factory=dict)  # as plain data, for the bundle

    @property
    def agents(self) -> set[str]:
        named = {rule.agent for rule in self.rules}
        return named if self.default_agent is None else named | {self.default_agent}


@dataclass(frozen=True)
class Policy:
    """The user's side of a decision: rules, and how sure the model must be."""

    rules: RuleSet = field(default_factory=RuleSet)
    threshold: float = DEFAULT_THRESHOLD
    agent_thresholds: Mapping[str, float] = field(default_factory=dict)
    labels: Labels = field(default_factory=Labels)

    def threshold_for(self, agent: str) -> float:
        return max(self.threshold, self.agent_thresholds.get(agent, 0.0))
