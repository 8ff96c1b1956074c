"""Defaults for what bundles of format 1 do not store. Names are those of the code."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from router_model.model.arrays import Integers
from router_model.schema.identity import fingerprint
from router_model.schema.request import Turn


def completed_settings(stored: dict[str, Any]) -> dict[str, Any]:
    absent: dict[str, Any] = {"corrections": {}, "drift_baseline": None, "fast_path": None}
    return absent | stored | {"calibration": {"tie_rate": 0.0} | stored["calibration"]}


def completed_head(stored: dict[str, Any]) -> dict[str, Any]:
    halves = np.full(len(stored["centroids"]), 0.5, np.float32)
    return {"exemplar_weights": halves, "shortlist": 0} | stored


def fingerprints_of(exemplar_texts: Iterable[str | None]) -> Integers:
    """Of its training rows, such a bundle knows only those that it kept as exemplars."""
    return np.array([fingerprint([Turn(text)]) for text in exemplar_texts if text], np.int64)
