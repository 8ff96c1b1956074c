"""The folder that holds all that routing needs, and how it is read."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import TypeAdapter
from tokenizers import Tokenizer

from router_model.arrays import Integers
from router_model.calibration import Calibration
from router_model.decision import Policy
from router_model.document import document_from
from router_model.encoder import Encoder
from router_model.errors import BundleError
from router_model.fast_path import FastPath
from router_model.head import Head
from router_model.lexicon import Lexicon
from router_model.model import Model
from router_model.rules import RuleSet
from router_model.rules_file import parse_rules
from router_model.word_path import WordPath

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
_SINCE_FORMAT = {LEARNED_ROWS: 2}


@dataclass(frozen=True)
class Manifest:
    """What a bundle is, and the SHA-256 of each of its files."""

    format_version: int
    model_version: str
    encoder: str
    precision: str
    created_at: str
    data_digest: str
    checksums: dict[str, str]


@dataclass(frozen=True)
class Agent:
    """An agent that the model can choose."""

    name: str
    description: str = ""
    rows: int = 0  # in the logs that it was trained on
    threshold: float | None = None  # its own, where that is higher than the router's


@dataclass(frozen=True)
class Example:
    """What one of the head's example vectors was made from."""

    origin: Literal["log", "capability_file"]
    text: str | None


@dataclass(frozen=True)
class Expectation:
    """What held-out rows promised of the traffic, against which drift is measured."""

    confidence: float  # mean
    coverage: float
    out_of_scope: float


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


@dataclass(frozen=True)
class Bundle:
    manifest: Manifest
    model: Model
    agents: tuple[Agent, ...]  # in the order of the model's scores
    examples: tuple[Example, ...]
    policy: Policy
    corrections: Mapping[str, int | None]  # an agent's place, or None for out of scope, by key
    expectation: Expectation | None
    learned_rows: Integers | None  # a fingerprint of each; format 1 has none

    def overridden(self, rules: RuleSet | None, threshold: float | None) -> "Bundle":
        """With the user's rules and threshold, where given, in place of its own."""
        policy = replace(
            self.policy,
            rules=rules or self.policy.rules,
            threshold=self.policy.threshold if threshold is None else threshold,
        )
        return replace(self, policy=policy)


def checksum(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def version_of(checksums: Mapping[str, str]) -> str:
    """Follows from the contents, so the same training gives the same version."""
    return hashlib.sha256(json.dumps(checksums, sort_keys=True).encode()).hexdigest()[:8]


def agent_thresholds(agents: tuple[Agent, ...]) -> dict[str, float]:
    return {agent.name: agent.threshold for agent in agents if agent.threshold is not None}


def verify_bundle(folder: Path) -> Manifest:
    """Check that the bundle is whole and of a format that this release reads."""
    if not (folder / MANIFEST).is_file():
        raise BundleError(
            f"{folder}: not a model bundle, since it has no {MANIFEST}. "
            "Give the folder that `reach-router train --out` wrote."
        )
    try:
        fields = json.loads((folder / MANIFEST).read_bytes())
        if fields["format_version"] > FORMAT_VERSION:
            raise BundleError(
                f"{folder}: a bundle of format version {fields['format_version']}, newer than the "
                f"version {FORMAT_VERSION} that this release reads. Upgrade reach-router."
            )
        manifest = TypeAdapter(Manifest).validate_python(fields)
    except (OSError, ValueError, LookupError, TypeError, RecursionError) as error:
        raise _damaged(folder, f"{MANIFEST} cannot be read") from error
    for name in _contents(manifest):
        try:
            if checksum(folder / name) != manifest.checksums.get(name):
                raise _damaged(folder, f"{name} does not match its checksum")
        except OSError as error:
            raise _damaged(folder, f"{name} cannot be read ({error.strerror})") from error
    return manifest


def _contents(manifest: Manifest) -> list[str]:
    known = [name for name in CONTENTS if _SINCE_FORMAT.get(name, 1) <= manifest.format_version]
    return [name for name in known if name != STUDENT or name in manifest.checksums]


def read_bundle(folder: Path) -> Bundle:
    manifest = verify_bundle(folder)
    try:
        stored = TypeAdapter(StoredSettings).validate_json((folder / SETTINGS).read_bytes())
        rules = parse_rules(document_from(json.loads((folder / RULES).read_bytes()), RULES))
        tokenizer, contents = Tokenizer.from_file(str(folder / TOKENIZER)), _contents(manifest)
        with np.load(folder / HEAD) as head, np.load(folder / LEXICON) as lexicon:
            model = Model(
                encoder=Encoder(folder / GRAPH, tokenizer),
                head=Head(**head),
                lexicon=Lexicon(**lexicon),
                calibration=stored.calibration,
                vocabulary=stored.vocabulary,
                scripts=frozenset(stored.scripts),
                fast_path=stored.fast_path,
                student=Encoder(folder / STUDENT, tokenizer) if STUDENT in contents else None,
            )
        learned = np.load(folder / LEARNED_ROWS) if LEARNED_ROWS in contents else None
    except Exception as error:  # tokenizers and ONNX Runtime raise nothing more specific
        raise _damaged(folder, f"it cannot be loaded ({type(error).__name__})") from error
    policy = Policy(rules, stored.threshold, agent_thresholds(stored.agents))
    return Bundle(
        manifest,
        model,
        stored.agents,
        stored.examples,
        policy,
        stored.corrections,
        stored.expectation,
        learned,
    )


def _damaged(folder: Path, cause: str) -> BundleError:
    return BundleError(f"{folder}: the bundle is damaged: {cause}. Copy it again, or train again.")
