"""A person's label for a request wins over the model's answer to it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from router_model.agents.labels import Labels
from router_model.bundle.contents import Bundle
from router_model.model.classifier import Prediction
from router_model.schema.context import ContextValues
from router_model.schema.identity import STORED_TURNS, find_correction
from router_model.schema.request import Turn

_LEFT_TO_THE_MODEL = 0.01  # so that the other candidates keep the model's own ranking


def corrected(
    prediction: Prediction,
    bundle: Bundle,
    turns: Sequence[Turn],
    current_agent: str | None,
    context: ContextValues,
) -> Prediction:
    if not bundle.corrections:
        return prediction
    if bundle.trained_format < 4:  # its keys are digests of the user's last three turns
        turns = [turn for turn in turns[-STORED_TURNS:] if turn.by_user][-3:]
    for name in _names_of(current_agent, bundle.policy.labels):
        if (key := find_correction(turns, bundle.corrections, name, context)) is not None:
            break
    else:
        return prediction
    probabilities = _LEFT_TO_THE_MODEL * prediction.probabilities
    if (agent := bundle.corrections[key]) is not None:
        probabilities[agent] += 1 - _LEFT_TO_THE_MODEL
    return replace(prediction, probabilities=probabilities, basis="correction")


def _names_of(agent: str | None, labels: Labels) -> Iterable[str | None]:
    """A correction knows the current agent by the name that it had at the time."""
    if agent is None:
        return [agent]
    today = labels.current(agent)
    return dict.fromkeys([agent, today, *labels.aliases_of(today)])
