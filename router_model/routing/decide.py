"""The one function that decides a request."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from router_model.model.arrays import Floats
from router_model.rules.conditions import Facts
from router_model.rules.policy import Policy, Rule, RuleSet
from router_model.schema.decision import Candidate, Decision, Reason, Source, Verdict
from router_model.schema.request import RouteRequest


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
