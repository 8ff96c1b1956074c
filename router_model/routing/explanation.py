"""Why a request went where it did."""

from collections import defaultdict
from collections.abc import Container

import numpy as np

from router_model.bundle.contents import Bundle
from router_model.model.confidence import Prediction, Scores
from router_model.model.model import Model
from router_model.routing.decide import agents_ruled_out
from router_model.rules.policy import RuleSet
from router_model.schema.decision import (
    ContextEffect,
    Explanation,
    Neighbour,
    RuleTrial,
    Verdict,
    WordEffect,
)
from router_model.schema.request import RouteRequest, context_values
from router_model.text.normalisation import word_spans

_SHOWN = 5
_WEAK = 0.25  # of the strongest word's weight
_MAX_CHARACTERS = 4000

_FALLBACK_REASONS = {
    "low_confidence": "The model's confidence is below the threshold",
    "ambiguous": "Two agents fit, and neither reaches the threshold",
    "out_of_scope": "The request is unlike any agent's work",
    "agent_unavailable": "The agent that fits best is disabled, or the request leaves it out",
    "no_text": "The request has no text",
}

_BASES = {
    "encoder": "",
    "words": " Its words alone were clear enough, so the fast path gave the ranking.",
    "conversation": " The last message is a follow-up, so earlier turns gave the ranking.",
    "option": " The reply picks one of the assistant's options, which gave the ranking.",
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
    scores = prediction.scores or model.by_words((ask or text)[:_MAX_CHARACTERS])
    if scores.embedding is None:
        scores = model.encoded(scores)
    is_first = [agent.name == verdict.candidates[0].agent for agent in bundle.agents]
    first = int(np.where(is_first, prediction.probabilities, -1).argmax())  # of merged agents
    why = _why(verdict) + _BASES[prediction.basis]
    nearest = _nearest(scores, bundle, ruled_out, reveal)
    words = _word_effects(scores, model, first)
    return Explanation(why, nearest, words, tried, ask, _context_effect(request, bundle))


def _context_effect(request: RouteRequest, bundle: Bundle) -> ContextEffect | None:
    """Return the fields that the model read, and the answer of the words alone."""
    model, turns = bundle.model, request.turns()
    if not (
        turns
        and (known := model.context.known(context_values(request.context, bundle.context_fields)))
    ):
        return None
    alone = model.predict(turns).probabilities
    return ContextEffect(dict(known), bundle.agents[alone.argmax()].name, float(alone.max()))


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


def _word_effects(scores: Scores, model: Model, agent: int) -> tuple[WordEffect, ...]:
    """The lexicon's weights cost nothing to read. Leaving out each word would run the encoder."""
    text, spans = scores.text, word_spans(scores.text)
    # Chinese characters of one token, such as 销售, stay together.
    tokens = () if text.isascii() else model.encoder.tokenizer.encode(text).offsets
    inside = {offset for start, end in tokens for offset in range(start + 1, end)}
    units: list[tuple[int, int, float]] = []
    for (start, end), weight in zip(
        spans, model.lexicon.by_word(text, agent).tolist(), strict=False
    ):
        if units and units[-1][1] == start and start in inside:
            start, _, earlier = units.pop()
            weight += earlier
        units.append((start, end, weight))
    effects: dict[str, float] = defaultdict(float)
    for start, end, weight in units:
        effects[text[start:end]] += weight
    ranked = sorted(effects.items(), key=lambda effect: -effect[1])[:_SHOWN]
    return tuple(
        WordEffect(word, weight) for word, weight in ranked if weight > ranked[0][1] * _WEAK > 0
    )
