"""The two jobs that end in an MLflow run: training, and evaluating a bundle."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from router_model.bundle.contents import Bundle
from router_model.errors import RouterError
from training.data.inputs import Material
from training.data.rows import Row
from training.evaluate.comparison import fair_rows
from training.evaluate.evaluation import Evaluation, evaluate, evaluate_training
from training.evaluate.gate import Verdict, verdict_on
from training.options import Options
from training.progress import Listener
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
    material: Material, test: Sequence[Row], options: Options, out: Path, listener: Listener
) -> Result:
    from training.pipeline.train import train  # evaluating needs no torch, which is slow to import

    trained = train(material, options, out, listener)
    bundle, models = trained.bundle, trained.models
    evaluation = evaluate_training(bundle, models.trials, material, test, options, listener)
    # Held-out rows were scored by a model that had not seen them, though the shipped one has.
    verdict = _against_champion(bundle, evaluation, listener, unseen=not test)
    page = render(evaluation, bundle, verdict, trained.notes, material.rows)
    parameters = {name: value for name, value in asdict(options).items() if value is not None}
    parameters |= {"rows": len(material.rows), "steps": len(models.losses), "device": models.device}
    run = Run("train", bundle, evaluation, page, parameters, models.losses, register=out)
    return Result(bundle, evaluation, page, record(run, listener))


def evaluation_run(model: Path, rows: Sequence[Row], listener: Listener) -> Result:
    bundle = load(model)
    evaluation = evaluate(bundle, rows, listener)
    page = render(evaluation, bundle, _against_champion(bundle, evaluation, listener))
    run = Run("evaluate", bundle, evaluation, page)
    return Result(bundle, evaluation, page, record(run, listener))


def _against_champion(
    bundle: Bundle, evaluation: Evaluation, listener: Listener, *, unseen: bool = False
) -> Verdict | None:
    try:
        _, champion = current_champion()
    except RouterError as error:
        listener.warn(f"The report has no verdict against the champion. {error}")
        return None
    judged = [model for model in (champion, None if unseen else bundle) if model]
    rows = fair_rows([outcome.row for outcome in evaluation.outcomes], judged, Listener())
    fair = set(map(id, rows))
    verdict = verdict_on(champion, bundle, [at for at in evaluation.outcomes if id(at.row) in fair])
    if champion:
        listener.say(f"Against the champion: {verdict.headline}")
    return verdict
