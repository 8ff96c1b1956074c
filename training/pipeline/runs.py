"""The jobs that end in an MLflow run: training, evaluating and promoting a bundle."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from router_model.bundle.contents import Bundle
from router_model.errors import RouterError
from training.data.inputs import TrainingData
from training.data.rows import Row
from training.evaluate.criteria import Criteria
from training.evaluate.evaluation import Evaluation, evaluate, evaluate_held_out, label_noise
from training.evaluate.gate import GateResult, gate_goal, gate_on, run_gate
from training.evaluate.metrics import by_model
from training.options import Options, goal_phrase
from training.progress import Progress
from training.report.page import Report
from training.tracking.recording import Run, record, way_to_report
from training.tracking.registry import registry
from training.tracking.sources import load, opened, uri_of

Files = Mapping[str, Sequence[Path]]  # what the user gave, by option


@dataclass(frozen=True)
class Result:
    report: Report
    run_id: str | None = None  # None if MLflow could not be reached
    way_to_report: str = ""


@dataclass(frozen=True)
class Promotion:
    gate: GateResult
    previous: str | None  # versions of the registered model
    champion: str | None


def training_run(
    data: TrainingData,
    test: Sequence[Row],
    options: Options,
    out: Path,
    files: Files,
    progress: Progress,
) -> Result:
    started, (champion, reached) = time.time(), _reachable_champion(progress)
    if champion and (inheriting := replace(options, inherited=champion.goal)).goal != options.goal:
        options, phrase = inheriting, goal_phrase(inheriting.goal)
        overruled = " --threshold stands, but the gate holds the model to that."
        progress.info(
            f"With the champion's goal, this model has {phrase}."
            + overruled * (options.threshold is not None)
        )

    from training.pipeline.train import train  # evaluating needs no torch, which is slow to import

    trained = train(data, options, out, progress, test)
    bundle, options = trained.bundle, trained.options
    if test or trained.test:
        evaluation = evaluate(bundle, test or trained.test, Criteria(), trained.training)
        evaluation = evaluation if test else replace(evaluation, measured_on="sample")
    else:
        evaluation = evaluate_held_out(bundle, trained.held_out)
        if data.validation:
            evaluation = replace(evaluation, measured_on="validation")
    noise = label_noise(bundle, trained.held_out)
    evaluation = replace(evaluation, warnings=[*evaluation.warnings, *noise])
    gate = _gate(champion, bundle, evaluation, Criteria()) if reached else None
    parameters = {
        **{name: asdict(options).get(name) for name in ("seed", "keep_examples", "teacher")},
        "out_of_scope_share": options.assumed_share,
        "rows": len(trained.training),
        "steps": len(trained.losses),
        "device": trained.device,
    }
    run = Run("train", started, files, parameters, trained.losses, register=out)
    return _recorded(run, Report(bundle, evaluation, bundle.goal, gate, trained.notes), progress)


def evaluation_run(
    bundle: Bundle, rows: Sequence[Row], criteria: Criteria, files: Files, progress: Progress
) -> Result:
    started, (champion, reached) = time.time(), _reachable_champion(progress)
    evaluation = evaluate(bundle, rows, criteria)
    gate = _gate(champion, bundle, evaluation, criteria) if reached else None
    report = Report(bundle, evaluation, gate_goal(champion, bundle, criteria), gate)
    return _recorded(Run("evaluate", started, files), report, progress)


def promote(
    model: Path | None, rows: Sequence[Row], criteria: Criteria, files: Files, progress: Progress
) -> Promotion:
    """With no `model`, take the latest version. A new version gets the gate's figures."""
    started, (previous, old) = time.time(), current_champion()
    with registry() as models:
        model = model or Path(f"models:/{models.name}/latest")
        if uri := uri_of(model):  # `latest` may move while the gate is at work
            model = Path(models.resolve(uri))
    with opened(model) as (folder, new):
        gate = run_gate(old, new, rows, progress, criteria)
        if not gate.passed:
            return Promotion(gate, previous, previous)
        with registry() as models:
            if not models.versions(model_version=new.manifest.model_version):
                report = Report(new, Evaluation("test", gate.outcomes), gate.goal, gate)
                record(Run("promote", started, files, register=folder), report)
            known = models.versions(model_version=new.manifest.model_version)
            version = model.name if uri and model.parent.name == models.name else known[-1]
            models.set_champion(version, gate.goal, replacing=previous)
    return Promotion(gate, previous, version)


def current_champion() -> tuple[str | None, Bundle | None]:
    with registry() as models:
        version = models.champion()
    return version, load(Path(f"models:/{models.name}/{version}")) if version else None


def _reachable_champion(progress: Progress) -> tuple[Bundle | None, bool]:
    """Return the champion if there is one, and whether the registry could be asked."""
    try:
        return current_champion()[1], True
    except RouterError as error:
        progress.warn(f"The champion and its goal could not be fetched. {error}")
        return None, False


def _gate(
    champion: Bundle | None, bundle: Bundle, evaluation: Evaluation, criteria: Criteria
) -> GateResult | None:
    if evaluation.measured_on == "trained_on" or by_model(evaluation.outcomes):
        return None
    return gate_on(champion, bundle, [*evaluation.outcomes, *evaluation.of_split_agents], criteria)


def _recorded(run: Run, report: Report, progress: Progress) -> Result:
    """A failure of MLflow is only a warning, since the bundle and the figures are there."""
    for warning in report.evaluation.warnings:
        progress.warn(warning)
    try:
        with registry():
            info = record(run, report)
    except RouterError as error:
        progress.warn(f"MLflow did not record this run, but the model is not affected. {error}")
        return Result(report)
    return Result(report, info.run_id, way_to_report(info))
