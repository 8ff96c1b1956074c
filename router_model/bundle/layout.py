"""A bundle on disk: its files, and what `router.json` holds."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path

from router_model.bundle.contents import Agent, DriftBaseline, Exemplar, Goal
from router_model.model.classifier import FastPath
from router_model.model.confidence import Confidence
from router_model.model.traffic import TrafficCalibration

FORMAT_VERSION = 4

MANIFEST = "manifest.json"
GRAPH = "model.onnx"
TOKENIZER = "tokenizer.json"
HEAD = "head.npz"
LEXICON = "lexicon.npz"
SETTINGS = "router.json"
RULES = "rules.json"
FINGERPRINTS = "learned.npy"
STUDENT = "student.onnx"  # only in a bundle that has a fast path
TAGGER = "tagger.onnx"
TAGGER_WORDS = "tagger.npy"
IN_EVERY_FORMAT = (GRAPH, TOKENIZER, HEAD, LEXICON, SETTINGS, RULES)
CONTENTS = (*IN_EVERY_FORMAT, FINGERPRINTS, STUDENT, TAGGER, TAGGER_WORDS)


@dataclass(frozen=True)
class StoredSettings:
    """What `router.json` holds in every format."""

    threshold: float
    agents: tuple[Agent, ...]
    scripts: tuple[str, ...]
    vocabulary: tuple[str, ...]
    exemplars: tuple[Exemplar, ...]
    corrections: dict[str, int | None]
    drift_baseline: DriftBaseline | None
    other_agents: tuple[Agent, ...] = ()  # those with a file but no class, as the default agent
    goal: Goal = field(default_factory=Goal)
    traffic: TrafficCalibration | None = None


@dataclass(frozen=True)
class ModelSettings:
    """What else it holds since format 4."""

    confidence: Confidence
    fast_path: FastPath | None
    logged_scripts: tuple[str, ...]
    real_words: tuple[str, ...]


def checksum(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
