"""A bundle in memory."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

from router_model.model.arrays import Integers
from router_model.model.model import Model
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
    aliases: tuple[str, ...] = ()  # other labels that mean it
    replaces: tuple[str, ...] = ()  # agents that it was split from
    enabled: bool = True


@dataclass(frozen=True)
class Goal:
    """What the owner asked of the threshold. A retraining inherits it, and the gate holds it."""

    precision: float | None = None
    misroute_cost: float | None = None  # how many fallbacks one wrong agent is worth


@dataclass(frozen=True)
class Exemplar:
    """The text behind one of the head's exemplar vectors."""

    origin: Literal["log", "capability_file"]
    text: str | None


@dataclass(frozen=True)
class DriftBaseline:
    """The figures of the held-out rows, against which the traffic's drift is measured."""

    confidence: float  # mean
    coverage: float
    out_of_scope: float


@dataclass(frozen=True)
class Bundle:
    manifest: Manifest
    model: Model
    agents: tuple[Agent, ...]  # in the order of the model's scores
    exemplars: tuple[Exemplar, ...]
    policy: Policy
    corrections: Mapping[str, int | None]  # an agent's place, or None for out of scope, by key
    drift_baseline: DriftBaseline | None
    fingerprints: Integers  # of the rows that it was trained or calibrated on
    goal: Goal
    trained_format: int  # that of the release which trained it. `calibrate` changes the manifest's

    @property
    def context_fields(self) -> tuple[str, ...]:
        """Return the only parts of a context that the model reads."""
        return tuple(self.model.context.values)

    def overridden(self, rules: RuleSet | None, threshold: float | None) -> "Bundle":
        """Put the user's rules and threshold, where given, in place of the bundle's own."""
        threshold = self.policy.threshold if threshold is None else threshold
        policy = replace(self.policy, rules=rules or self.policy.rules, threshold=threshold)
        return replace(self, policy=policy)


def agent_thresholds(agents: tuple[Agent, ...]) -> dict[str, float]:
    return {agent.name: agent.threshold for agent in agents if agent.threshold is not None}
