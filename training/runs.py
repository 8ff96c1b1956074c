"""The two jobs that end in an MLflow run: training, and evaluating a bundle."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from router_model.bundle import Bundle, read_bundle
from training.evaluation.evaluate import Evaluation, evaluate, evaluate_training
from training.listener import Listener
from training.logs.rows import Row
from training.options import Material, Options
from training.reporting.page import render
from training.reporting.tracking import Run, record


@dataclass(frozen=True)
class Result:
    bundle: Bundle
    evaluation: Evaluation
    page: str
    run_id: str | None  # None if MLflow could not be reached

    def to_dict(self) -> dict[str, object]:
        return {
            **self.evaluation.metrics,
            "rows": len(self.evaluation.outcomes),
            "threshold": self.bundle.policy.threshold,
            "model_version": self.bundle.manifest.model_version,
            "run_id": self.run_id,
        }


def training_run(
    material: Material, test: Sequence[Row], options: Options, out: Path, listener: Listener
) -> Result:
    from training.train import train  # evaluating needs no torch, which is slow to import

    trained = train(material, options, out, listener)
    bundle, models = trained.bundle, trained.models
    evaluation = evaluate_training(bundle, models.trials, material, test, options, listener)
    page = render(evaluation, bundle, trained.notes)
    parameters = {name: value for name, value in asdict(options).items() if value is not None}
    parameters |= {"rows": len(material.rows), "steps": len(models.losses), "device": models.device}
    run = Run("train", bundle, evaluation, page, parameters, models.losses, register=out)
    return Result(bundle, evaluation, page, record(run, listener))


def evaluation_run(model: Path, rows: Sequence[Row], listener: Listener) -> Result:
    bundle = read_bundle(model)
    evaluation = evaluate(bundle, rows, listener)
    page = render(evaluation, bundle)
    run = Run("evaluate", bundle, evaluation, page)
    return Result(bundle, evaluation, page, record(run, listener))
