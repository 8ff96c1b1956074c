"""Writing a bundle's files."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import fields
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from router_model.bundle import layout
from router_model.bundle.contents import Manifest
from router_model.bundle.layout import StoredSettings
from router_model.model.arrays import Integers
from router_model.model.classifier import Model
from router_model.rules.policy import RuleSet


def write_bundle(
    folder: Path,
    model: Model,
    settings: StoredSettings,
    rules: RuleSet,
    learned_rows: Integers,
    *,
    encoder: str,
    precision: str,
    data_digest: str,
) -> None:
    """All but the graphs, which the exporter has put into the folder."""
    model.encoder.tokenizer.save(str(folder / layout.TOKENIZER), pretty=False)
    np.savez(folder / layout.HEAD, **_arrays(model.head))
    np.savez_compressed(folder / layout.LEXICON, **_arrays(model.lexicon))
    np.save(folder / layout.LEARNED_ROWS, learned_rows)
    (folder / layout.SETTINGS).write_bytes(TypeAdapter(StoredSettings).dump_json(settings))
    (folder / layout.RULES).write_text(json.dumps(rules.source), encoding="utf-8")
    if settings.fast_path is None:
        (folder / layout.STUDENT).unlink(missing_ok=True)
    checksums = {file.name: layout.checksum(file) for file in sorted(folder.iterdir())}
    manifest = Manifest(
        format_version=layout.FORMAT_VERSION,
        model_version=_version_of(checksums),
        encoder=encoder,
        precision=precision,
        created_at=datetime.now(UTC).isoformat(timespec="seconds"),
        data_digest=data_digest,
        checksums=checksums,
    )
    (folder / layout.MANIFEST).write_bytes(TypeAdapter(Manifest).dump_json(manifest, indent=2))


def _arrays(holder: Any) -> dict[str, Any]:
    return {field.name: getattr(holder, field.name) for field in fields(holder)}


def _version_of(checksums: Mapping[str, str]) -> str:
    """Follows from the contents, so the same training gives the same version."""
    return hashlib.sha256(json.dumps(checksums, sort_keys=True).encode()).hexdigest()[:8]
