"""The one function that decides a request."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from router_model.model.arrays import Floats
from router_model.rules.conditions import Facts
from router_model.rules.policy import Policy, Rule, RuleSet
from router_model.schema.decision import Candidate, Decision, Reason, Source, Verdict
from router_model.schema.request import RouteRequest


@dataclass(frozen=True)
class Ranking:
    """The best of the allowed agents, and the probability that any allowed agent fits."""

    candidates: Sequence[Candidate]
    in_scope: float


def ranking_of(probabilities: Floats, names: Sequence[str], request: RouteRequest) -> Ranking:
    """An agent that the request rules out is dropped, and its probability goes to no other."""
    order = (-probabilities).argsort(kind="stable")
    if request.agents is not None:
        allowed = set(request.agents)
        order = order[[names[agent] in allowed for agent in order.tolist()]]
    best = order[: max(request.top_k, 2)].tolist()  # the runner-up tells whether two agents fit
    candidates = [Candidate(names[agent], float(probabilities[agent])) for agent in best]
    return Ranking(candidates, in_scope=float(probabilities[order].sum()))


def decide(
    request: RouteRequest,
    text: str,
    ranking: Ranking | Reason,
    policy: Policy,
    ask: str | None = None,
) -> Verdict:
    """Try pinned rules, the model if it is confident, other rules, then the default agent.

    `ranking` is a reason where the model has none to give.
    """
    candidates = () if isinstance(ranking, str) else ranking.candidates
    threshold = policy.threshold_for(candidates[0].agent) if candidates else policy.threshold
    confidence = candidates[0].confidence if candidates else 0.0
    facts = Facts(text, request.context or {}, ask)

    def verdict(agent: str | None, source: Source, reason: Reason, rule: str | None) -> Verdict:
        top = tuple(candidates[: request.top_k])
        return Verdict(agent, source, reason, confidence, threshold, top, rule)

    if rule := _first_match(policy.rules, facts, request.agents, pinned=True):
        return verdict(rule.agent, "rule", "pinned", rule.name)
    if candidates and confidence >= threshold:
        return verdict(candidates[0].agent, "model", "confident", None)
    reason = ranking if isinstance(ranking, str) else _fallback_reason(ranking)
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


def _fallback_reason(ranking: Ranking) -> Reason:
    """Name the likeliest cause of a confidence below the threshold."""
    if ranking.in_scope < 0.5:
        return "out_of_scope"
    first, second = [*(candidate.confidence for candidate in ranking.candidates), 0.0][:2]
    two_agents_fit = second >= first / 3 and first + second >= ranking.in_scope / 2
    return "ambiguous" if two_agents_fit else "low_confidence"
