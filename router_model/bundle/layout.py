"""A bundle on disk: its files, and what `router.json` holds."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path

from router_model.bundle.contents import Agent, DriftBaseline, Exemplar, Goal
from router_model.model.confidence import Confidence
from router_model.model.context import ContextModel
from router_model.model.model import SHORT, FastPath
from router_model.model.traffic import TrafficCalibration

FORMAT_VERSION = 5

SHIPPED = Path(__file__).parent  # holds the tagger, which `python -m benchmarks.tagger` makes

MANIFEST = "manifest.json"
GRAPH = "model.onnx"
TOKENIZER = "tokenizer.json"
HEAD = "head.npz"
LEXICON = "lexicon.npz"
SETTINGS = "router.json"
RULES = "rules.json"
FINGERPRINTS = "learned.npy"
CONVERSATION = "conversation.npz"
STUDENT = "student.onnx"  # formats 3 and 4 may have it
TAGGER = "tagger.onnx"
TAGGER_WORDS = "tagger.npy"
IN_EVERY_FORMAT = (GRAPH, TOKENIZER, HEAD, LEXICON, SETTINGS, RULES)
CONTENTS = (*IN_EVERY_FORMAT, FINGERPRINTS, CONVERSATION, STUDENT, TAGGER, TAGGER_WORDS)


@dataclass(frozen=True)
class StoredSettings:
    """What `router.json` holds of the router."""

    threshold: float
    agents: tuple[Agent, ...]
    exemplars: tuple[Exemplar, ...]
    corrections: dict[str, int | None]
    drift_baseline: DriftBaseline | None
    other_agents: tuple[Agent, ...] = ()  # those with a file but no class, as the default agent
    goal: Goal = field(default_factory=Goal)


@dataclass(frozen=True)
class ModelSettings:
    """What it holds of the model, under the names of `Model`."""

    confidence: Confidence
    scripts: tuple[str, ...]
    logged_scripts: tuple[str, ...]
    vocabulary: tuple[str, ...]
    fast_path: FastPath | None
    real_words: tuple[str, ...] = ()
    logged_length: float = SHORT
    boilerplate: frozenset[int] = frozenset()
    context: ContextModel = field(default_factory=ContextModel)
    traffic: TrafficCalibration | None = None


def checksum(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
