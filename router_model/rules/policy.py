"""The user's side of a decision: rules and thresholds."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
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
    tests_only_reason: bool = False


@dataclass(frozen=True)
class RuleSet:
    rules: tuple[Rule, ...] = ()  # in the order in which they are tried
    default_agent: str | None = None
    source: Mapping[str, Any] = field(default_factory=dict)  # as plain data, for the bundle
    warnings: tuple[str, ...] = ()  # of fields that look mistaken, each with its file and line

    @cached_property
    def pinned(self) -> tuple[Rule, ...]:
        return tuple(rule for rule in self.rules if rule.pinned)

    @cached_property
    def pinned_first(self) -> tuple[Rule, ...]:
        return (*self.pinned, *(rule for rule in self.rules if not rule.pinned))

    @property
    def agents(self) -> set[str]:
        return {rule.agent for rule in self.rules} | self.fallback_agents

    @property
    def fallback_agents(self) -> set[str]:
        """Return those that get requests because the model did not decide, whatever the subject.

        "Takes everything else" and "asks back" describe no request, so such an agent is one of
        the model's candidates only if it has logs or examples.
        """
        named = {rule.agent for rule in self.rules if rule.tests_only_reason}
        return named if self.default_agent is None else named | {self.default_agent}

    def renamed(self, labels: Labels) -> "RuleSet":
        """Return the same rules, with each alias replaced by its agent."""
        if all(labels.current(agent) == agent for agent in self.agents):
            return self
        rules = tuple(replace(rule, agent=labels.current(rule.agent)) for rule in self.rules)
        default = self.default_agent and labels.current(self.default_agent)
        return replace(self, rules=rules, default_agent=default)


@dataclass(frozen=True)
class Policy:
    """The user's side of a decision: rules, how sure the model must be, and who is available."""

    rules: RuleSet = field(default_factory=RuleSet)
    threshold: float = DEFAULT_THRESHOLD
    agent_thresholds: Mapping[str, float] = field(default_factory=dict)
    labels: Labels = field(default_factory=Labels)

    def __post_init__(self) -> None:
        object.__setattr__(self, "rules", self.rules.renamed(self.labels))

    @cached_property
    def unavailable(self) -> frozenset[str]:
        return self.labels.unavailable()

    def threshold_for(self, agent: str | None, requested: float | None = None) -> float:
        """A request's threshold replaces the router's, and never lowers an agent's own."""
        threshold = self.threshold if requested is None else requested
        return threshold if agent is None else max(threshold, self.agent_thresholds.get(agent, 0.0))
