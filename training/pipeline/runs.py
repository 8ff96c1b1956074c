"""The two jobs that end in an MLflow run: training, and evaluating a bundle."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from router_model.bundle.contents import Bundle
from router_model.errors import RouterError
from training.data.inputs import TrainingData
from training.data.rows import Row
from training.evaluate.comparison import unseen_rows
from training.evaluate.evaluation import Evaluation, evaluate, evaluate_training
from training.evaluate.gate import GateResult, gate_on
from training.options import Options
from training.progress import Progress
from training.report.page import render
from training.tracking.promotion import current_champion
from training.tracking.recording import Run, record
from training.tracking.sources import load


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
    data: TrainingData, test: Sequence[Row], options: Options, out: Path, progress: Progress
) -> Result:
    from training.pipeline.train import train  # evaluating needs no torch, which is slow to import

    trained = train(data, options, out, progress)
    bundle, models = trained.bundle, trained.models
    evaluation = evaluate_training(bundle, models.folds, data, test, options, progress)
    # Held-out rows were scored by a model that had not seen them, though the shipped one has.
    verdict = _against_champion(bundle, evaluation, progress, unseen=not test)
    page = render(evaluation, bundle, verdict, trained.notes, data.rows)
    parameters = {name: value for name, value in asdict(options).items() if value is not None}
    parameters |= {"rows": len(data.rows), "steps": len(models.losses), "device": models.device}
    run = Run("train", bundle, evaluation, page, parameters, models.losses, register=out)
    return Result(bundle, evaluation, page, record(run, progress))


def evaluation_run(model: Path, rows: Sequence[Row], progress: Progress) -> Result:
    bundle = load(model)
    evaluation = evaluate(bundle, rows, progress)
    page = render(evaluation, bundle, _against_champion(bundle, evaluation, progress))
    run = Run("evaluate", bundle, evaluation, page)
    return Result(bundle, evaluation, page, record(run, progress))


def _against_champion(
    bundle: Bundle, evaluation: Evaluation, progress: Progress, *, unseen: bool = False
) -> GateResult | None:
    try:
        _, champion = current_champion()
    except RouterError as error:
        progress.warn(f"The report has no verdict against the champion. {error}")
        return None
    judged = [model for model in (champion, None if unseen else bundle) if model]
    rows = unseen_rows([outcome.row for outcome in evaluation.outcomes], judged, Progress())
    fair = set(map(id, rows))
    outcomes = [outcome for outcome in evaluation.outcomes if id(outcome.row) in fair]
    verdict = gate_on(champion, bundle, outcomes)
    if champion:
        progress.say(f"Against the champion: {verdict.headline}")
    return verdict
