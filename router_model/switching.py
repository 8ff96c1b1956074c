"""Whether the router can take over from the incumbent, the one that routes a team's calls today.

Where the two agree, neither gains on the other. So the difference in accuracy is the share of
calls on which they disagree, times the router's mean gain on those, and only they need labels.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from router_model.intervals import TWO_SIDED, Interval, wilson

TOLERATED_LOSS = 0.01  # of accuracy, at the advised threshold

_THRESHOLDS = [step / 20 for step in range(2, 20)]


class Call(NamedTuple):
    """One request. Its three names must spell an agent, and "no agent", in the same way."""

    router: str  # the router's choice, if it had to choose
    confidence: float  # the highest threshold at which the router takes the call
    incumbent: str
    label: str | None = None  # a person's, and only if the call was drawn at random


@dataclass(frozen=True)
class Takeover:
    """The router takes the calls that reach a threshold, and the incumbent keeps the rest."""

    threshold: float
    share: float  # of all calls, that the router takes
    difference: float  # the accuracy of the whole, less the incumbent's alone
    interval: Interval  # 95%, of the difference


@dataclass(frozen=True)
class Switch:
    calls: int
    disagreements: int
    labelled: int  # of the disagreements
    router_right: int  # of those
    incumbent_right: int
    alone: Takeover  # the router takes every call
    at_goal: Takeover
    advised: Takeover | None  # None until the labels show a threshold to be safe

    @property
    def agreement(self) -> float:
        return 1 - self.disagreements / self.calls


def assess_switch(calls: Sequence[Call], threshold: float) -> Switch:
    """`threshold` is the one that meets the team's goal. There must be a call."""
    disputed = [call for call in calls if call.router != call.incumbent]
    labelled = [call for call in disputed if call.label is not None]
    takeovers = (_takeover(calls, disputed, tried) for tried in _THRESHOLDS)
    safe = (one for one in takeovers if one.share and one.interval[0] >= -TOLERATED_LOSS)
    return Switch(
        calls=len(calls),
        disagreements=len(disputed),
        labelled=len(labelled),
        router_right=sum(call.label == call.router for call in labelled),
        incumbent_right=sum(call.label == call.incumbent for call in labelled),
        alone=_takeover(calls, disputed, 0.0),
        at_goal=_takeover(calls, disputed, threshold),
        advised=next(safe, None),
    )


def _takeover(calls: Sequence[Call], disputed: Sequence[Call], threshold: float) -> Takeover:
    """The interval is from the product's mean and variance, with Jeffreys' prior on each factor."""
    changed = [call for call in disputed if call.confidence >= threshold]
    labels = sum(call.label is not None for call in changed)
    wins = sum(call.label == call.router for call in changed)
    losses = sum(call.label == call.incumbent for call in changed)
    gain = (wins - losses) / (labels + 1.5)
    gain_squared = (wins + losses + 1 + (wins - losses) ** 2) / ((labels + 1.5) * (labels + 2.5))
    share = (len(changed) + 0.5) / (len(calls) + 1)
    share_squared = share * (len(changed) + 1.5) / (len(calls) + 2)
    middle = share * gain
    spread = TWO_SIDED * math.sqrt(share_squared * gain_squared - middle**2)
    most = wilson(len(changed) / len(calls), len(calls))[1]  # if one side won every disagreement
    interval = max(-most, middle - spread), min(most, middle + spread)
    difference = len(changed) / len(calls) * (wins - losses) / max(1, labels)
    taken = sum(call.confidence >= threshold for call in calls)
    return Takeover(threshold, taken / len(calls), difference, interval)
