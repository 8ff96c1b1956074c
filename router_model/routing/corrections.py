"""Requests whose label a person has given, and which must follow it whatever the logs say."""

from collections.abc import Collection, Sequence

import numpy as np

from router_model.model.arrays import Floats
from router_model.model.calibration import Calibration
from router_model.schema.request import Turn
from router_model.text.masking import mask
from router_model.text.normalisation import digest, normalise

KEPT_CHARACTERS = 4000  # of a turn, in the decision store
KEPT_TURNS = 32

_DECIDING_TURNS = 3
_MAX_SLIP = 0.01


def clipped(text: str) -> str:
    """The start and the end, where the ask beside a long paste is."""
    half = KEPT_CHARACTERS // 2
    return text if len(text) <= KEPT_CHARACTERS else f"{text[:half]}\n{text[1 - half :]}"


def correction_key(turns: Sequence[Turn]) -> str:
    """The same for a live request and for what the store kept of it."""
    return _key(_asked(turns))


def find_correction(turns: Sequence[Turn], keys: Collection[str]) -> str | None:
    """The request's own key, or else that of its masked form, if there is a label for it."""
    if not keys:
        return None
    asked = _asked(turns)
    if (key := _key(asked)) in keys:
        return key
    masked = [clipped(mask(text)) for text in asked]
    return key if masked != asked and (key := _key(masked)) in keys else None


def _asked(turns: Sequence[Turn]) -> list[str]:
    return [clipped(turn.text) for turn in turns[-KEPT_TURNS:] if turn.by_user][-_DECIDING_TURNS:]


def _key(texts: Sequence[str]) -> str:
    return digest("\n".join(map(normalise, texts)))


def corrected(chances: Floats, agent: int | None, calibration: Calibration) -> Floats:
    """`agent` is None for out of scope. What is left over keeps the model's own ranking."""
    doubt = min(calibration.slip, _MAX_SLIP)
    certain: Floats = doubt * chances + (1 - doubt) * (np.arange(len(chances)) == agent)
    return certain
