"""The answer to a request, and the one function that decides it."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any, Literal

from router_model.arrays import Floats
from router_model.request import RouteRequest
from router_model.rules import Facts, Rule, RuleSet

DEFAULT_THRESHOLD = 0.5

Source = Literal["model", "rule", "default", "none"]
Reason = Literal[
    "confident",
    "pinned",
    "low_confidence",
    "ambiguous",
    "out_of_scope",
    "no_text",
    "router_unavailable",
]


@dataclass(frozen=True)
class Candidate:
    agent: str
    confidence: float


@dataclass(frozen=True)
class Verdict:
    """Who takes a request, and on what grounds."""

    agent: str | None
    source: Source
    reason: Reason
    confidence: float
    threshold: float
    candidates: tuple[Candidate, ...]
    rule: str | None


@dataclass(frozen=True)
class Part(Verdict):
    """One piece of a request, with its own decision."""

    text: str


@dataclass(frozen=True)
class Neighbour:
    """A training example near the request. A logged request's `text` is null unless revealed."""

    agent: str
    similarity: float
    origin: Literal["log", "capability_file"]
    text: str | None


@dataclass(frozen=True)
class WordEffect:
    """How far the first candidate's score falls without this word."""

    word: str
    weight: float


@dataclass(frozen=True)
class RuleTrial:
    rule: str
    agent: str
    pinned: bool
    matched: bool


@dataclass(frozen=True)
class Explanation:
    why: str
    nearest: tuple[Neighbour, ...]
    words: tuple[WordEffect, ...]
    rules: tuple[RuleTrial, ...]


@dataclass(frozen=True)
class Decision(Verdict):
    """The answer of `POST /route`, as a typed object."""

    parts: tuple[Part, ...] | None
    explanation: Explanation | None
    model_version: str | None
    decision_id: str
    trace_id: str

    @classmethod
    def of(
        cls,
        verdict: Verdict,
        *,
        parts: tuple[Part, ...] | None = None,
        explanation: Explanation | None = None,
        model_version: str | None = None,
        trace_id: str | None = None,
    ) -> "Decision":
        return cls(
            **vars(verdict),
            parts=parts,
            explanation=explanation,
            model_version=model_version,
            decision_id=f"d-{os.urandom(8).hex()}",
            trace_id=trace_id or new_trace_id(),
        )

    def to_dict(self) -> dict[str, Any]:
        """The same fields as JSON's own types."""
        return {name: _plain(value) for name, value in vars(self).items()}


def _plain(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    if is_dataclass(value):
        return {entry.name: _plain(getattr(value, entry.name)) for entry in fields(value)}
    return value


def new_trace_id() -> str:
    return f"tr-{os.urandom(16).hex()}"


@dataclass(frozen=True)
class Policy:
    """The user's side of a decision: rules, and how sure the model must be."""

    rules: RuleSet = field(default_factory=RuleSet)
    threshold: float = DEFAULT_THRESHOLD
    agent_thresholds: Mapping[str, float] = field(default_factory=dict)

    def threshold_for(self, agent: str) -> float:
        return max(self.threshold, self.agent_thresholds.get(agent, 0.0))


@dataclass(frozen=True)
class Opinion:
    """The model's side: the best of the allowed agents, and the chance that any of them fits."""

    ranking: Sequence[Candidate]
    in_scope: float


def opinion_of(chances: Floats, names: Sequence[str], request: RouteRequest) -> Opinion:
    """An agent that the request rules out is dropped, and its chance goes to no other."""
    order = (-chances).argsort(kind="stable")
    if request.agents is not None:
        allowed = set(request.agents)
        order = order[[names[agent] in allowed for agent in order.tolist()]]
    best = order[: max(request.top_k, 2)].tolist()  # the runner-up tells whether two agents fit
    ranking = [Candidate(names[agent], float(chances[agent])) for agent in best]
    return Opinion(ranking, in_scope=float(chances[order].sum()))


def decide(request: RouteRequest, text: str, opinion: Opinion | Reason, policy: Policy) -> Verdict:
    """Pinned rules, then the model if it is sure enough, then other rules, then the default agent.

    `opinion` is a reason where the model has none to give.
    """
    ranking = () if isinstance(opinion, str) else opinion.ranking
    threshold = policy.threshold_for(ranking[0].agent) if ranking else policy.threshold
    confidence = ranking[0].confidence if ranking else 0.0
    facts = Facts(text, request.context or {})

    def verdict(agent: str | None, source: Source, reason: Reason, rule: str | None) -> Verdict:
        candidates = tuple(ranking[: request.top_k])
        return Verdict(agent, source, reason, confidence, threshold, candidates, rule)

    if rule := _first_match(policy.rules, facts, request.agents, pinned=True):
        return verdict(rule.agent, "rule", "pinned", rule.name)
    if ranking and confidence >= threshold:
        return verdict(ranking[0].agent, "model", "confident", None)
    reason = opinion if isinstance(opinion, str) else _doubt(opinion)
    if rule := _first_match(policy.rules, facts, request.agents, pinned=False):
        return verdict(rule.agent, "rule", reason, rule.name)
    default = policy.rules.default_agent
    if default is not None and is_allowed(default, request.agents):
        return verdict(default, "default", reason, None)
    return verdict(None, "none", reason, None)


def without_model(request: RouteRequest, policy: Policy, trace_id: str) -> Decision:
    turns = request.turns()
    verdict = decide(request, turns[-1].text if turns else "", "router_unavailable", policy)
    return Decision.of(verdict, trace_id=trace_id)


def is_allowed(agent: str, allowed: Collection[str] | None) -> bool:
    return allowed is None or agent in allowed


def _first_match(
    rules: RuleSet, facts: Facts, allowed: Collection[str] | None, *, pinned: bool
) -> Rule | None:
    for rule in rules.rules:
        if rule.pinned == pinned and is_allowed(rule.agent, allowed) and rule.matches(facts):
            return rule
    return None


def _doubt(opinion: Opinion) -> Reason:
    """Name the likeliest story behind a confidence below the threshold."""
    if opinion.in_scope < 0.5:
        return "out_of_scope"
    first, second = [*(candidate.confidence for candidate in opinion.ranking), 0.0][:2]
    two_agents_fit = second >= first / 3 and first + second >= opinion.in_scope / 2
    return "ambiguous" if two_agents_fit else "low_confidence"
