"""Why a request went where it did."""

from collections.abc import Container

import numpy as np

from router_model.bundle.contents import Bundle
from router_model.model.classifier import Classifier, Prediction, Scores
from router_model.routing.decide import agents_ruled_out
from router_model.rules.policy import RuleSet
from router_model.schema.decision import Explanation, Neighbour, RuleTrial, Verdict, WordEffect
from router_model.schema.request import RouteRequest
from router_model.text.normalisation import word_spans

_SHOWN = 5
_MAX_CHARACTERS = 1000  # more than the encoder reads
_MAX_ABLATIONS = 32  # each costs a run of the encoder

_FALLBACK_REASONS = {
    "low_confidence": "The model's confidence is below the threshold",
    "ambiguous": "Two agents fit, and neither reaches the threshold",
    "out_of_scope": "The request is unlike any agent's work",
    "agent_unavailable": "The agent that fits best is disabled, or the request leaves it out",
    "no_text": "The request has no text",
}

_BASES = {
    "encoder": "",
    "student": " Its words alone were clear enough, so the fast path gave the ranking.",
    "conversation": " The last message is a follow-up, so earlier turns gave the ranking.",
    "correction": " This very request was labelled through feedback, which gave the ranking.",
}


def explain(
    request: RouteRequest,
    verdict: Verdict,
    prediction: Prediction | None,
    bundle: Bundle,
    reveal: bool,
) -> Explanation:
    turns, ask = request.turns(), prediction.ask if prediction else ""
    text = turns[-1].text if turns else ""
    ruled_out = agents_ruled_out(request, bundle.policy)
    tried = _rule_trials(verdict, bundle.policy.rules, ruled_out)
    if not (prediction and verdict.candidates):
        return Explanation(_why(verdict), (), (), tried, ask)
    model = bundle.model
    scores = model.encoded(model.words_of((ask or text)[:_MAX_CHARACTERS]))
    is_first = [agent.name == verdict.candidates[0].agent for agent in bundle.agents]
    first = int(np.where(is_first, prediction.probabilities, -1).argmax())  # of merged agents
    why = _why(verdict) + _BASES[prediction.basis]
    nearest = _nearest(scores, bundle, ruled_out, reveal)
    return Explanation(why, nearest, _word_effects(scores, model, first), tried, ask)


def _why(verdict: Verdict) -> str:
    if verdict.reason == "pinned":
        return f'The pinned rule "{verdict.rule}" matched, and pinned rules come before the model.'
    figures = f"confidence {verdict.confidence:.2f}, threshold {verdict.threshold:.2f}"
    if verdict.source == "model":
        return f"No pinned rule matched, and the model is sure enough ({figures})."
    outcome = {
        "rule": f'The rule "{verdict.rule}" is the first that matches.',
        "default": "No rule matches, so the default agent takes it.",
        "none": "No rule matches, and no default agent can take it.",
    }
    return f"{_FALLBACK_REASONS[verdict.reason]} ({figures}). {outcome[verdict.source]}"


def _rule_trials(
    verdict: Verdict, rules: RuleSet, ruled_out: Container[str]
) -> tuple[RuleTrial, ...]:
    """Return the rules that the decision tried, in its order, up to the one that decided."""
    tried = []
    for rule in rules.pinned if verdict.source == "model" else rules.pinned_first:
        if rule.agent not in ruled_out:
            tried.append(RuleTrial(rule.name, rule.agent, rule.pinned, rule.name == verdict.rule))
        if rule.name == verdict.rule:
            break
    return tuple(tried)


def _nearest(
    scores: Scores, bundle: Bundle, ruled_out: Container[str], reveal: bool
) -> tuple[Neighbour, ...]:
    head = bundle.model.head
    assert scores.embedding is not None
    cosines = head.exemplars @ scores.embedding
    open_to = np.array([agent.name not in ruled_out for agent in bundle.agents])
    order = np.argsort(-cosines, kind="stable")
    neighbours = []
    for row in order[open_to[head.exemplar_agents[order]]][:_SHOWN]:
        exemplar = bundle.exemplars[row]
        text = exemplar.text if reveal or exemplar.origin != "log" else None
        agent = bundle.agents[head.exemplar_agents[row]].name
        neighbours.append(Neighbour(agent, float(cosines[row]), exemplar.origin, text))
    return tuple(neighbours)


def _word_effects(scores: Scores, model: Classifier, agent: int) -> tuple[WordEffect, ...]:
    """Leave out each word in turn, and see how far the request moves from the agent."""
    text = scores.words.text
    effects: dict[str, float] = {}
    for start, end in _units(text, model)[:_MAX_ABLATIONS]:
        without = model.head.similarity(model.encoder.embed(text[:start] + text[end:]))
        fall = float(scores.similarity[agent] - without[agent])
        effects[text[start:end]] = max(fall, effects.get(text[start:end], 0.0))
    ranked = sorted(effects.items(), key=lambda effect: -effect[1])[:_SHOWN]
    return tuple(WordEffect(word, weight) for word, weight in ranked if weight > 0)


def _units(text: str, model: Classifier) -> list[tuple[int, int]]:
    """Return the words' spans. Chinese characters of one token, such as 销售, stay together."""
    tokens = model.encoder.tokenizer.encode(text).offsets
    inside = {offset for start, end in tokens for offset in range(start + 1, end)}
    units: list[tuple[int, int]] = []
    for start, end in word_spans(text):
        joins = bool(units) and units[-1][1] == start and start in inside
        units.append((units.pop()[0] if joins else start, end))
    return units
