"""What a user gives to a training run."""

from dataclasses import dataclass
from typing import Literal

from router_model.errors import InputError

Precision = Literal["int8", "fp32"]

DEFAULT_OUT_OF_SCOPE_SHARE = 0.1


@dataclass(frozen=True, kw_only=True)
class Options:
    encoder: str | None = None  # None: follow the language of the data
    seed: int = 0
    threshold: float | None = None
    target_precision: float | None = None
    out_of_scope_share: float = DEFAULT_OUT_OF_SCOPE_SHARE
    keep_examples: bool = True
    precision: Precision = "int8"
    all_scripts: bool = False
    fast_path: bool = True

    def __post_init__(self) -> None:
        if self.threshold is not None and self.target_precision is not None:
            raise InputError("Give --threshold or --target-precision, not both.")
        if self.threshold is not None and not 0 <= self.threshold <= 1:
            raise InputError(f"--threshold must be from 0 to 1, not {self.threshold}.")
        if self.target_precision is not None and not 0 < self.target_precision < 1:
            raise InputError(
                "--target-precision must lie between 0 and 1, such as 0.95, "
                f"not {self.target_precision}."
            )
        if not 0 <= self.out_of_scope_share < 1:
            raise InputError(
                "--out-of-scope-share must be at least 0 and below 1, such as 0.1, "
                f"not {self.out_of_scope_share}."
            )
        if not 0 <= self.seed < 2**32:
            raise InputError(f"--seed must be from 0 to {2**32 - 1}, not {self.seed}.")
