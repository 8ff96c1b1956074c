"""Checking and reading a bundle's folder."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter
from tokenizers import Tokenizer

from router_model.agents.labels import Labels
from router_model.bundle import conversion, layout
from router_model.bundle.contents import Bundle, Manifest, agent_thresholds
from router_model.bundle.layout import (
    FORMAT_VERSION,
    MANIFEST,
    ModelSettings,
    StoredSettings,
    checksum,
)
from router_model.config.document import document_from
from router_model.errors import BundleError
from router_model.model.encoder import Encoder, Graph
from router_model.model.head import Head
from router_model.model.lexicon import Lexicon
from router_model.model.model import Model
from router_model.model.tagger import Tagger
from router_model.rules.loading import parse_rules
from router_model.rules.policy import Policy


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
    stored = {*layout.IN_EVERY_FORMAT, *manifest.checksums}
    return [name for name in layout.CONTENTS if name in stored]


def read_bundle(folder: Path) -> Bundle:
    manifest = verify_bundle(folder)
    try:
        return _load(folder, manifest)
    except Exception as error:  # tokenizers and ONNX Runtime raise nothing more specific
        raise _damaged(folder, f"it cannot be loaded ({type(error).__name__})") from error


def _load(folder: Path, manifest: Manifest) -> Bundle:
    fields, files = json.loads((folder / layout.SETTINGS).read_bytes()), manifest.checksums
    head, lexicon = _arrays(folder / layout.HEAD), _arrays(folder / layout.LEXICON)
    # `calibrate` writes today's format around an earlier model, so the files tell what that is.
    trained_format = FORMAT_VERSION
    if layout.TAGGER not in files:
        trained_format = min(manifest.format_version, 3)
        fields, head, lexicon = conversion.from_format_3(fields, head, lexicon)
    elif layout.CONVERSATION not in files:
        trained_format, fields = 4, conversion.from_format_4(fields)
    stored = TypeAdapter(StoredSettings).validate_python(fields)
    tokenizer = Tokenizer.from_file(str(folder / layout.TOKENIZER))
    model = Model(
        **vars(TypeAdapter(ModelSettings).validate_python(fields)),
        tagger=read_tagger(folder if layout.TAGGER in files else layout.SHIPPED),
        encoder=Encoder(folder / layout.GRAPH, tokenizer),
        head=Head(**head | {"exemplars": head["exemplars"].astype(np.float32, copy=False)}),
        lexicon=Lexicon(**lexicon),
        conversation=_lexicons(folder / layout.CONVERSATION) if trained_format > 4 else (),
        trained_agents=len(stored.agents),
    )
    if layout.FINGERPRINTS not in files:
        fingerprints = conversion.fingerprints_of(exemplar.text for exemplar in stored.exemplars)
    else:
        fingerprints = np.load(folder / layout.FINGERPRINTS)
    if model.traffic:
        fingerprints = np.union1d(fingerprints, np.array(model.traffic.fingerprints, np.int64))
    rules = parse_rules(document_from(json.loads((folder / layout.RULES).read_bytes()), "rules"))
    labels = Labels((*stored.agents, *stored.other_agents))
    policy = Policy(rules, stored.threshold, agent_thresholds(stored.agents), labels)
    learned = stored.corrections, stored.drift_baseline, fingerprints, stored.goal
    return Bundle(
        manifest, model, stored.agents, stored.exemplars, policy, *learned, trained_format
    )


def read_tagger(folder: Path) -> Tagger:
    return Tagger(Graph(folder / layout.TAGGER), np.load(folder / layout.TAGGER_WORDS))


def _lexicons(file: Path) -> list[Lexicon]:
    """An array's name is its lexicon's number, a dot, and its field."""
    by_number: defaultdict[str, dict[str, Any]] = defaultdict(dict)
    for name, array in _arrays(file).items():
        number, field = name.split(".")
        by_number[number][field] = array
    return [Lexicon(**arrays) for _, arrays in sorted(by_number.items())]


def _arrays(file: Path) -> dict[str, Any]:
    with np.load(file) as arrays:
        return dict(arrays)


def _damaged(folder: Path, cause: str) -> BundleError:
    return BundleError(f"{folder}: the bundle is damaged: {cause}. Copy it again, or train again.")
