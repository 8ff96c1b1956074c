"""Moving the alias `champion`, if the gate agrees."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from router_model.bundle.contents import Bundle
from router_model.bundle.reader import read_bundle
from training.data.rows import Row
from training.evaluate.gate import GateResult, run_gate
from training.progress import Progress
from training.tracking.registry import REGISTERED_MODEL, registry
from training.tracking.sources import load, on_disk, uri_of


@dataclass(frozen=True)
class Promotion:
    verdict: GateResult
    previous: str | None  # versions of the registered model
    champion: str | None


def current_champion() -> tuple[str | None, Bundle | None]:
    with registry() as models:
        version = models.champion()
    return version, load(Path(f"models:/{REGISTERED_MODEL}/{version}")) if version else None


def promote(
    model: Path, rows: Sequence[Row], progress: Progress, tolerance: float, retired: Collection[str]
) -> Promotion:
    previous, old = current_champion()
    uri = uri_of(model)
    if uri:  # `latest` may move while the gate is at work
        with registry() as models:
            uri = models.resolve(uri)
    with on_disk(Path(uri) if uri else model) as folder:
        new = read_bundle(folder)
        verdict = run_gate(old, new, rows, progress, tolerance, retired)
        if not verdict.passed:
            return Promotion(verdict, previous, previous)
        with registry() as models:
            if uri and uri.startswith(f"models:/{REGISTERED_MODEL}/"):
                version = uri.rpartition("/")[2]
            else:
                version = models.version_of(folder, new.manifest)
            models.set_champion(version, replacing=previous)
    return Promotion(verdict, previous, version)
