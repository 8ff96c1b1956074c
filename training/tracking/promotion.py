"""Moving the alias `champion`, if the gate agrees."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from router_model.bundle.contents import Bundle
from training.data.rows import Row
from training.evaluate.gate import GateResult, run_gate
from training.evaluate.terms import Terms
from training.progress import Progress
from training.tracking.registry import registry
from training.tracking.sources import load, opened, uri_of


@dataclass(frozen=True)
class Promotion:
    verdict: GateResult
    previous: str | None  # versions of the registered model
    champion: str | None


def current_champion() -> tuple[str | None, Bundle | None]:
    with registry() as models:
        version = models.champion()
    return version, load(Path(f"models:/{models.name}/{version}")) if version else None


def promote(model: Path | None, rows: Sequence[Row], terms: Terms, progress: Progress) -> Promotion:
    """With no `model`, take the latest registered version."""
    previous, old = current_champion()
    with registry() as models:
        model = model or Path(f"models:/{models.name}/latest")
        if uri := uri_of(model):  # `latest` may move while the gate is at work
            model = Path(uri := models.resolve(uri))
    with opened(model) as (folder, new):
        verdict = run_gate(old, new, rows, progress, terms)
        if not verdict.passed:
            return Promotion(verdict, previous, previous)
        with registry() as models:
            if uri and uri.startswith(f"models:/{models.name}/"):
                version = uri.rpartition("/")[2]
            else:
                version = models.version_of(folder, new.manifest)
            models.set_champion(version, verdict.goal, replacing=previous)
    return Promotion(verdict, previous, version)
