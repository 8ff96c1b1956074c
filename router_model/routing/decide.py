"""The one function that decides a request."""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from router_model.model.arrays import Floats
from router_model.rules.conditions import Facts
from router_model.rules.policy import Policy
from router_model.schema.decision import Candidate, Decision, Reason, Source, Verdict
from router_model.schema.request import RouteRequest


class Ranking(NamedTuple):
    """Every agent's probability of being right, whether or not the request may go to it."""

    probabilities: Floats
    names: Sequence[str]

    def best(self, wanted: int, ruled_out: Container[str]) -> list[Candidate]:
        """An agent that is ruled out is dropped, and its probability goes to no other."""
        probabilities, names = self
        order = (-probabilities).argsort(kind="stable")
        ranked = (order if ruled_out else order[:wanted]).tolist()
        best = [agent for agent in ranked if names[agent] not in ruled_out][:wanted]
        return [Candidate(names[agent], float(probabilities[agent])) for agent in best]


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
    ruled_out = agents_ruled_out(request, policy)
    # The runner-up tells whether two agents fit.
    best = [] if isinstance(ranking, str) else ranking.best(max(request.top_k, 2), ruled_out)
    first, confidence = (best[0].agent, best[0].confidence) if best else (None, 0.0)
    threshold = policy.threshold_for(first, request.threshold)
    if best and confidence >= threshold:
        reason: Reason = "confident"
    else:
        reason = ranking if isinstance(ranking, str) else _fallback_reason(ranking, best)
    facts = Facts(text, request.context or {}, ask, reason)

    def verdict(agent: str | None, source: Source, reason: Reason, rule: str | None) -> Verdict:
        top = tuple(best[: request.top_k])
        return Verdict(agent, source, reason, confidence, threshold, top, rule)

    for rule in policy.rules.pinned if reason == "confident" else policy.rules.pinned_first:
        if rule.agent not in ruled_out and rule.matches(facts):
            return verdict(rule.agent, "rule", "pinned" if rule.pinned else reason, rule.name)
    if reason == "confident":
        return verdict(first, "model", reason, None)
    default = policy.rules.default_agent
    if default is not None and default not in ruled_out:
        return verdict(default, "default", reason, None)
    return verdict(None, "none", reason, None)


def without_model(request: RouteRequest, policy: Policy, trace_id: str) -> Decision:
    turns = request.turns()
    verdict = decide(request, turns[-1].text if turns else "", "router_unavailable", policy)
    return Decision.of(verdict, trace_id=trace_id)


def agents_ruled_out(request: RouteRequest, policy: Policy) -> Container[str]:
    """Return the agents to which no source may give this request."""
    ruled_out = policy.unavailable
    if request.exclude:
        ruled_out = ruled_out | policy.labels.agents_meant(request.exclude)
    if request.agents is None:
        return ruled_out
    return _AllBut(policy.labels.agents_meant(request.agents) - ruled_out)


@dataclass(frozen=True)
class _AllBut:
    names: Container[str]

    def __contains__(self, name: object) -> bool:
        return name not in self.names


def _fallback_reason(ranking: Ranking, best: Sequence[Candidate]) -> Reason:
    """Name the likeliest cause of a confidence below the threshold."""
    in_scope = float(ranking.probabilities.sum())
    if in_scope < 0.5:
        return "out_of_scope"
    first, second = [*(candidate.confidence for candidate in best), 0.0, 0.0][:2]
    if first < float(ranking.probabilities.max()):
        return "agent_unavailable"
    two_agents_fit = second >= first / 3 and first + second >= in_scope / 2
    return "ambiguous" if two_agents_fit else "low_confidence"
