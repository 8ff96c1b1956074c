"""A bundle on disk: its files, and the keys under which they store each value."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from router_model.bundle.contents import Agent, DriftBaseline, Exemplar
from router_model.bundle.legacy.format_2 import LexicalFastPath
from router_model.model.calibration import Calibration
from router_model.model.fast_path import FastPath

FORMAT_VERSION = 3

MANIFEST = "manifest.json"
GRAPH = "model.onnx"
TOKENIZER = "tokenizer.json"
HEAD = "head.npz"
LEXICON = "lexicon.npz"
SETTINGS = "router.json"
RULES = "rules.json"
FINGERPRINTS = "learned.npy"
STUDENT = "student.onnx"  # only in a bundle that has a fast path
CONTENTS = (GRAPH, TOKENIZER, HEAD, LEXICON, SETTINGS, RULES, FINGERPRINTS, STUDENT)

# The fields whose key in router.json, head.npz or lexicon.npz is not their name in the code.
STORED_KEYS = {
    "centroids": "centres",
    "class_bias": "head_starts",
    "drift_baseline": "expectation",
    "excluded": "barred",
    "exemplar_agents": "example_agents",
    "exemplar_weights": "example_shares",
    "exemplars": "examples",
    "idf": "rarity",
    "label_noise": "slip",
    "lexical_weight": "wording_weight",
    "min_confidence": "floor",
    "negative_agents": "declined_agents",
    "negatives": "declined",
    "similarity_weight": "closeness_weight",
    "stickiness": "loyalty",
    "tie_rate": "rivalry",
}
FIELD_NAMES = {key: name for name, key in STORED_KEYS.items()}


@dataclass(frozen=True)
class StoredSettings:
    """The contents of `router.json`."""

    threshold: float
    calibration: Calibration
    agents: tuple[Agent, ...]
    scripts: tuple[str, ...]
    vocabulary: tuple[str, ...]
    exemplars: tuple[Exemplar, ...]
    corrections: dict[str, int | None]
    drift_baseline: DriftBaseline | None
    fast_path: FastPath | LexicalFastPath | None


def renamed(values: Mapping[str, Any], names: Mapping[str, str]) -> dict[str, Any]:
    return {
        names.get(key, key): renamed(value, names) if isinstance(value, dict) else value
        for key, value in values.items()
    }


def checksum(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
