"""A bundle on disk: its files, and the keys under which they store each value."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path

from router_model.bundle.contents import Agent, Example, Expectation
from router_model.bundle.legacy.format_2 import WordPath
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
LEARNED_ROWS = "learned.npy"
STUDENT = "student.onnx"  # only in a bundle that has a fast path
CONTENTS = (GRAPH, TOKENIZER, HEAD, LEXICON, SETTINGS, RULES, LEARNED_ROWS, STUDENT)


@dataclass(frozen=True)
class StoredSettings:
    """A field with a default is absent from bundles of format 1."""

    threshold: float
    calibration: Calibration
    agents: tuple[Agent, ...]
    scripts: tuple[str, ...]
    vocabulary: tuple[str, ...]
    examples: tuple[Example, ...]
    corrections: dict[str, int | None] = field(default_factory=dict)
    expectation: Expectation | None = None
    fast_path: FastPath | WordPath | None = None


def checksum(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
