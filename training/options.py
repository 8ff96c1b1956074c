"""What a user gives to a training run."""

import math
from dataclasses import dataclass, field
from typing import Literal

from router_model.bundle.contents import Goal
from router_model.errors import InputError
from training.settings import DEFAULT_OUT_OF_SCOPE_SHARE

Precision = Literal["int8", "fp32"]


@dataclass(frozen=True, kw_only=True)
class Options:
    encoder: str | None = None  # None: follow the language of the data
    teacher: str | None = None
    seed: int = 0
    threshold: float | None = None
    target_precision: float | None = None  # 0 drops an inherited one
    misroute_cost: float | None = None  # likewise
    inherited: Goal = field(default_factory=Goal)  # the champion's
    out_of_scope_share: float | None = None  # None: a random sample's, or else the default
    keep_examples: bool = False
    precision: Precision = "int8"
    all_scripts: bool = False
    fast_path: bool = True

    def __post_init__(self) -> None:
        if self.threshold is not None and self.target_precision:
            raise InputError("Give --threshold or --target-precision, not both.")
        check_threshold(self.threshold)
        check_goal(Goal(self.target_precision, self.misroute_cost))
        if not 0 <= self.assumed_share < 1:
            raise InputError(
                "--out-of-scope-share must be at least 0 and below 1, such as 0.1, "
                f"not {self.out_of_scope_share}."
            )
        if not 0 <= self.seed < 2**32:
            raise InputError(f"--seed must be from 0 to {2**32 - 1}, not {self.seed}.")

    @property
    def goal(self) -> Goal:
        return first_goal(Goal(self.target_precision, self.misroute_cost), self.inherited)

    @property
    def assumed_share(self) -> float:
        """The out-of-scope share, before any sample of traffic has been seen."""
        share = self.out_of_scope_share
        return DEFAULT_OUT_OF_SCOPE_SHARE if share is None else share


def check_threshold(threshold: float | None) -> None:
    if threshold is not None and not 0 <= threshold <= 1:
        raise InputError(f"--threshold must be from 0 to 1, not {threshold}.")


def check_goal(asked: Goal) -> None:
    if asked.precision and not 0 < asked.precision < 1:
        raise InputError(
            f"--target-precision must lie between 0 and 1, such as 0.95, not {asked.precision}."
        )
    if asked.misroute_cost and not 1 <= asked.misroute_cost < math.inf:
        raise InputError(
            "--misroute-cost says how many fallbacks one wrong agent is worth. It must be at "
            f"least 1, such as 5, not {asked.misroute_cost}."
        )


def first_goal(*goals: Goal) -> Goal:
    """Take each part from the first goal that states it. One that states 0 wants none."""

    def first(*values: float | None) -> float | None:
        return next((value for value in values if value is not None), None) or None

    return Goal(first(*(g.precision for g in goals)), first(*(g.misroute_cost for g in goals)))


def goal_phrase(goal: Goal) -> str:
    """Return the goal as a part of a sentence, which is empty if there is none."""
    parts = [f"a precision target of {100 * goal.precision:g}%"] if goal.precision else []
    parts += [f"a misroute cost of {goal.misroute_cost:g}"] if goal.misroute_cost else []
    return " and ".join(parts)
