"""Checking and reading a bundle's folder."""

import json
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter
from tokenizers import Tokenizer

from router_model.bundle.contents import Bundle, Manifest, agent_thresholds
from router_model.bundle.layout import (
    CONTENTS,
    FORMAT_VERSION,
    GRAPH,
    HEAD,
    LEARNED_ROWS,
    LEXICON,
    MANIFEST,
    RULES,
    SETTINGS,
    STUDENT,
    TOKENIZER,
    StoredSettings,
    checksum,
)
from router_model.config.document import document_from
from router_model.errors import BundleError
from router_model.model.classifier import Model
from router_model.model.encoder import Encoder
from router_model.model.head import Head
from router_model.model.lexicon import Lexicon
from router_model.rules.loading import parse_rules
from router_model.rules.policy import Policy

_SINCE_FORMAT = {LEARNED_ROWS: 2}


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
