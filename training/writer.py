"""Writing a bundle so that a failed run leaves the earlier one whole."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from router_model import bundle as layout
from router_model.arrays import Integers
from router_model.bundle import Manifest, StoredSettings
from router_model.errors import InputError
from router_model.model import Model
from router_model.rules import RuleSet

_OWN_FILES = {layout.MANIFEST, *layout.CONTENTS}


@contextmanager
def staging(out: Path) -> Iterator[Path]:
    """An empty folder that takes the place of `out` if the block ends well."""
    target = out.resolve()
    _check_replaceable(out, target)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        scratch = tempfile.TemporaryDirectory(prefix=f".{target.name}.", dir=target.parent)
    except OSError as error:
        raise InputError(f"{out}: cannot write there ({error.strerror}).") from error
    with scratch:
        new, old = Path(scratch.name, "new"), Path(scratch.name, "old")
        new.mkdir()
        yield new
        _check_replaceable(out, target)
        if target.exists():
            # Notes and the like that the user keeps beside the model are not ours to delete.
            shutil.copytree(
                target,
                new,
                symlinks=True,
                dirs_exist_ok=True,
                ignore=lambda folder, _: _OWN_FILES if Path(folder) == target else (),
            )
        try:
            if target.exists():
                target.rename(old)
            new.rename(target)
        finally:
            if old.exists() and not target.exists():
                old.rename(target)


def _check_replaceable(out: Path, target: Path) -> None:
    if not target.exists():
        return
    if target.is_dir():
        if os.path.ismount(target) or target == Path.cwd():
            raise InputError(f"{out}: this folder cannot be replaced. Name one inside it as --out.")
        present = {entry.name for entry in target.iterdir()}
        if not present or len(present & _OWN_FILES) > len(_OWN_FILES) / 2:
            return
    raise InputError(f"{out}: exists and is not a model bundle. Give --out a new or empty folder.")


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
        model_version=layout.version_of(checksums),
        encoder=encoder,
        precision=precision,
        created_at=datetime.now(UTC).isoformat(timespec="seconds"),
        data_digest=data_digest,
        checksums=checksums,
    )
    (folder / layout.MANIFEST).write_bytes(TypeAdapter(Manifest).dump_json(manifest, indent=2))


def _arrays(holder: Any) -> dict[str, Any]:
    return {field.name: getattr(holder, field.name) for field in fields(holder)}
