"""A bundle in memory."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

from router_model.model.arrays import Integers
from router_model.model.classifier import Model
from router_model.rules.policy import Policy, RuleSet


@dataclass(frozen=True)
class Manifest:
    """What a bundle is, and the SHA-256 of each of its files."""

    format_version: int
    model_version: str
    encoder: str
    precision: str
    created_at: str
    data_digest: str
    checksums: dict[str, str]


@dataclass(frozen=True)
class Agent:
    """An agent that the model can choose."""

    name: str
    description: str = ""
    rows: int = 0  # in the logs that it was trained on
    threshold: float | None = None  # its own, where that is higher than the router's


@dataclass(frozen=True)
class Example:
    """What one of the head's example vectors was made from."""

    origin: Literal["log", "capability_file"]
    text: str | None


@dataclass(frozen=True)
class Expectation:
    """What held-out rows promised of the traffic, against which drift is measured."""

    confidence: float  # mean
    coverage: float
    out_of_scope: float


@dataclass(frozen=True)
class Bundle:
    manifest: Manifest
    model: Model
    agents: tuple[Agent, ...]  # in the order of the model's scores
    examples: tuple[Example, ...]
    policy: Policy
    corrections: Mapping[str, int | None]  # an agent's place, or None for out of scope, by key
    expectation: Expectation | None
    learned_rows: Integers | None  # a fingerprint of each; format 1 has none

    def overridden(self, rules: RuleSet | None, threshold: float | None) -> "Bundle":
        """With the user's rules and threshold, where given, in place of its own."""
        policy = replace(
            self.policy,
            rules=rules or self.policy.rules,
            threshold=self.policy.threshold if threshold is None else threshold,
        )
        return replace(self, policy=policy)


def agent_thresholds(agents: tuple[Agent, ...]) -> dict[str, float]:
    return {agent.name: agent.threshold for agent in agents if agent.threshold is not None}
