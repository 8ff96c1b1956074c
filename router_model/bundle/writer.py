"""Writing a bundle's files."""

import json
import shutil
from dataclasses import asdict, fields, replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from pydantic_core import to_json

from router_model.bundle import layout
from router_model.bundle.contents import Manifest
from router_model.bundle.layout import ModelSettings, StoredSettings
from router_model.bundle.reader import verify_bundle
from router_model.model.arrays import Integers
from router_model.model.model import Model
from router_model.rules.policy import RuleSet
from router_model.text.normalisation import digest


def write_bundle(
    folder: Path,
    model: Model,
    settings: StoredSettings,
    rules: RuleSet,
    fingerprints: Integers,
    *,
    encoder: str,
    precision: str,
    data_digest: str,
) -> None:
    """Write every file but the encoder's graph, which the exporter has put into the folder."""
    model.encoder.tokenizer.save(str(folder / layout.TOKENIZER), pretty=False)
    # The exemplars are most of the head. Half precision moves a cosine by less than 0.001.
    head = replace(model.head, exemplars=model.head.exemplars.astype(np.float16))
    np.savez(folder / layout.HEAD, **asdict(head))
    np.savez_compressed(folder / layout.LEXICON, **asdict(model.lexicon))
    np.save(folder / layout.FINGERPRINTS, fingerprints)
    conversation = {
        f"{number}.{name}": array
        for number, lexicon in enumerate(model.conversation)
        for name, array in asdict(lexicon).items()
    }
    np.savez_compressed(folder / layout.CONVERSATION, **conversation)
    for name in (layout.TAGGER, layout.TAGGER_WORDS):  # The confidence was fitted to this one.
        shutil.copyfile(layout.SHIPPED / name, folder / name)
    of_model = ModelSettings(
        **{one.name: getattr(model, one.name) for one in fields(ModelSettings)}
    )
    stored = asdict(settings) | asdict(of_model) | {"boilerplate": sorted(model.boilerplate)}
    (folder / layout.SETTINGS).write_bytes(to_json(stored))
    (folder / layout.RULES).write_text(json.dumps(rules.source), encoding="utf-8")
    _write_manifest(folder, encoder, precision, data_digest)


def write_amended(folder: Path, source: Path, **settings: object) -> None:
    """Copy a bundle of any format, with these fields of `router.json` changed."""
    manifest = verify_bundle(source)
    for name in set(layout.CONTENTS) & {*layout.IN_EVERY_FORMAT, *manifest.checksums}:
        shutil.copyfile(source / name, folder / name)
    stored = json.loads((source / layout.SETTINGS).read_bytes())
    (folder / layout.SETTINGS).write_bytes(to_json(stored | settings))
    _write_manifest(folder, manifest.encoder, manifest.precision, manifest.data_digest)


def _write_manifest(folder: Path, encoder: str, precision: str, data_digest: str) -> None:
    checksums = {file.name: layout.checksum(file) for file in sorted(folder.iterdir())}
    manifest = Manifest(
        format_version=layout.FORMAT_VERSION,
        # The version follows from the contents, so the same training gives the same version.
        model_version=digest(json.dumps(checksums, sort_keys=True))[:8],
        encoder=encoder,
        precision=precision,
        created_at=datetime.now(UTC).isoformat(timespec="seconds"),
        data_digest=data_digest,
        checksums=checksums,
    )
    (folder / layout.MANIFEST).write_bytes(to_json(manifest, indent=2))
