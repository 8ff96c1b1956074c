"""A person's label for a request wins over the model's answer to it."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from router_model.agents.capabilities import OUT_OF_SCOPE
from router_model.agents.labels import Labels
from router_model.bundle.contents import Bundle
from router_model.model.confidence import Prediction
from router_model.schema.identity import STORED_TURNS, find_correction, with_values
from router_model.schema.request import ContextValues, RouteRequest, Turn, context_values

_LEFT_TO_THE_MODEL = 0.01  # so that the other candidates keep the model's own ranking


class Correction(NamedTuple):
    key: str
    context: Mapping[str, Any] | None  # the whole of it, of which the model may read some fields
    agent: str


def agreed(corrections: Iterable[Correction]) -> dict[str, str | None]:
    """Return the agent for each key, from corrections in the order in which they were given.

    The latest stands. But two that came with different contexts may both be right, by a field that
    the model does not read. If they disagree, the key has None.
    """
    by_context: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for key, context, agent in corrections:
        latest = by_context[key]
        if not context or "" in latest:
            latest.clear()
        latest[json.dumps(context, sort_keys=True, default=str) if context else ""] = agent
    agents = {key: set(latest.values()) for key, latest in by_context.items()}
    return {key: named.pop() if len(named) == 1 else None for key, named in agents.items()}


def with_corrections(bundle: Bundle, stored: Iterable[Correction]) -> Bundle:
    """Add a store's corrections, whose keys have no context values. They outrank the bundle's own.

    One that names an agent which the model lacks has to wait for training.
    """
    fields, today = bundle.context_fields, bundle.policy.labels.current
    default = bundle.policy.rules.default_agent
    places: dict[str, int | None] = {OUT_OF_SCOPE: None, default or OUT_OF_SCOPE: None}
    places |= {agent.name: place for place, agent in enumerate(bundle.agents)}
    given = agreed(
        Correction(with_values(key, context_values(context, fields)), context, today(agent))
        for key, context, agent in stored
    )
    kept = {key: place for key, place in bundle.corrections.items() if key not in given}
    added = {key: places[agent] for key, agent in given.items() if agent and agent in places}
    return replace(bundle, corrections=kept | added)


def is_corrected(bundle: Bundle, request: RouteRequest) -> bool:
    context = context_values(request.context, bundle.context_fields)
    return _key_of(bundle, request.turns(), request.current_agent, context) is not None


def corrected(
    prediction: Prediction,
    bundle: Bundle,
    turns: Sequence[Turn],
    current_agent: str | None,
    context: ContextValues,
) -> Prediction:
    if (key := _key_of(bundle, turns, current_agent, context)) is None:
        return prediction
    probabilities = _LEFT_TO_THE_MODEL * prediction.probabilities
    if (agent := bundle.corrections[key]) is not None:
        probabilities[agent] += 1 - _LEFT_TO_THE_MODEL
    return replace(prediction, probabilities=probabilities, basis="correction")


def _key_of(
    bundle: Bundle, turns: Sequence[Turn], current_agent: str | None, context: ContextValues
) -> str | None:
    if not bundle.corrections:
        return None
    forms = [turns]
    if bundle.trained_format < 4:  # its own keys are digests of the user's last three turns
        forms.append([turn for turn in turns[-STORED_TURNS:] if turn.by_user][-3:])
    names = _names_of(current_agent, bundle.policy.labels)
    keys = (
        find_correction(one, bundle.corrections, name, context) for one in forms for name in names
    )
    return next(filter(None, keys), None)


def _names_of(agent: str | None, labels: Labels) -> Iterable[str | None]:
    """A correction knows the current agent by the name that it had at the time."""
    if agent is None:
        return [agent]
    today = labels.current(agent)
    return dict.fromkeys([agent, today, *labels.aliases_of(today)])
