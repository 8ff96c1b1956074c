"""The two jobs that end in an MLflow run: training, and evaluating a bundle."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from router_model.bundle.contents import Bundle
from router_model.errors import RouterError
from training.data.inputs import TrainingData
from training.data.rows import Row
from training.evaluate.evaluation import evaluate, evaluate_folds, evaluate_sample
from training.evaluate.gate import gate_on, held_goal
from training.evaluate.surroundings import by_surrounding
from training.evaluate.terms import Terms
from training.options import Options, goal_phrase
from training.progress import Progress
from training.report.findings import Findings
from training.report.page import render
from training.tracking.promotion import current_champion
from training.tracking.recording import Recorded, Run, record
from training.tracking.sources import load

Files = Mapping[str, Sequence[Path]]  # what the user gave, by option


@dataclass(frozen=True)
class Result:
    findings: Findings
    page: str
    run: Recorded | None  # None if MLflow could not be reached

    def to_dict(self) -> dict[str, object]:
        return self.findings.to_dict() | {"run_id": self.run.run_id if self.run else None}


def training_run(
    data: TrainingData,
    test: Sequence[Row],
    options: Options,
    out: Path,
    files: Files,
    progress: Progress,
) -> Result:
    started = time.time()
    champion, reached = _champion(
        progress, "No target is inherited, and the report has no verdict."
    )
    if champion:
        options = _inheriting(options, champion, progress)

    from training.pipeline.train import train  # evaluating needs no torch, which is slow to import

    trained = train(data, options, out, progress, test)
    bundle, models, options = trained.bundle, trained.models, trained.options
    if test:
        evaluation = evaluate(bundle, test, Terms(), bundle.goal)
    elif trained.test:
        evaluation = evaluate_sample(bundle, trained.test)
    else:
        evaluation = evaluate_folds(bundle, models.folds, options, validation=bool(data.validation))
    outcomes = [*evaluation.outcomes, *evaluation.of_split_agents]
    judged = reached and evaluation.rows != "trained_on"
    verdict = gate_on(champion, bundle, outcomes, Terms()) if judged else None
    findings = Findings(bundle, evaluation, bundle.goal, verdict, trained.notes)
    parameters = {
        **{name: asdict(options)[name] for name in ("seed", "keep_examples", "all_scripts")},
        "out_of_scope_share": options.assumed_share,
        "rows": trained.rows,
        "teacher": options.teacher,
        "unlabelled_rows": len(data.unlabelled) or None,
        "steps": len(models.losses),
        "device": models.device,
    }
    run = Run("train", started, files, parameters, models.losses, register=out)
    return _finished(findings, run, progress)


def evaluation_run(
    model: Path, rows: Sequence[Row], terms: Terms, files: Files, progress: Progress
) -> Result:
    started, bundle = time.time(), load(model)
    champion, reached = _champion(progress, "The report has no verdict.")
    goal = held_goal(champion, bundle, terms)
    evaluation = evaluate(bundle, rows, terms, goal)
    outcomes = [*evaluation.outcomes, *evaluation.of_split_agents]
    judged = reached and evaluation.rows != "trained_on"
    verdict = gate_on(champion, bundle, outcomes, terms) if judged else None
    findings = Findings(terms.applied(bundle, bundle), evaluation, goal, verdict)
    return _finished(findings, Run("evaluate", started, files), progress)


def _champion(progress: Progress, otherwise: str) -> tuple[Bundle | None, bool]:
    """Return the champion if there is one, and whether the registry could be asked."""
    try:
        return current_champion()[1], True
    except RouterError as error:
        progress.warn(f"The champion could not be fetched. {otherwise} {error}")
        return None, False


def _inheriting(options: Options, champion: Bundle, progress: Progress) -> Options:
    inheriting = replace(options, inherited=champion.goal)
    if inheriting.goal != options.goal:
        overruled = " --threshold stands, but the gate holds the model to that."
        progress.say(
            f"With the champion's goal, this model has {goal_phrase(inheriting.goal)}."
            + (overruled if options.threshold is not None else "")
        )
    return inheriting


def _finished(findings: Findings, run: Run, progress: Progress) -> Result:
    for warning in findings.evaluation.warnings:
        progress.warn(warning)
    findings = replace(findings, surroundings=by_surrounding(findings.evaluation.outcomes))
    page = render(findings)
    return Result(findings, page, record(run, findings, page, progress))
