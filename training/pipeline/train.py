"""From training data to a calibrated bundle."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from router_model.agents.capabilities import OUT_OF_SCOPE
from router_model.agents.examples import Examples
from router_model.bundle.contents import Bundle, Exemplar
from router_model.bundle.layout import GRAPH, StoredSettings
from router_model.bundle.reader import read_bundle
from router_model.bundle.writer import write_bundle
from router_model.model.confidence import Prediction
from router_model.model.model import Model
from router_model.schema.identity import fingerprint
from router_model.text.scripts import script_coverage, scripts_of
from training.calibrate.confidence import calibrate
from training.calibrate.fast_path import fast_path_of, fit_fast_path
from training.calibrate.held_out import Fold, weighted_sample
from training.calibrate.threshold import ThresholdChoice, WeightedSample, choose_threshold
from training.calibrate.traffic import answers_of, drift_baseline_of, fit_traffic
from training.data.inputs import TrainingData, agents_of, for_training, other_agents_of
from training.data.labels import corrections_of
from training.data.rows import Row, data_digest
from training.data.splits import MAX_SCORED, bucket_of, cross_fit, unseen
from training.evaluate.evaluation import HeldOut
from training.export.staging import staging
from training.fit.finetune import Tuned
from training.options import Options
from training.pipeline.models import Setup, build_model, fine_tune_on, set_up, training_set
from training.pipeline.sample import set_aside
from training.progress import Progress
from training.report.overlap import overlap_warnings

_FEW_HELD_OUT = 50


@dataclass(frozen=True)
class Models:
    shipped: Model  # not calibrated yet
    examples: Examples  # that it learned from
    exemplars: Examples  # those of its head
    folds: list[Fold]
    last_run: Tuned


@dataclass(frozen=True)
class Trained:
    bundle: Bundle  # as read back from disk
    training: Sequence[Row]
    held_out: list[HeldOut]
    test: list[Row]  # the random sample's test half
    notes: list[str]  # for the report
    options: Options  # with the out-of-scope share that was used
    losses: list[float]  # of the last run, by step
    device: str


def train(
    data: TrainingData, options: Options, out: Path, progress: Progress, test: Sequence[Row] = ()
) -> Trained:
    """`test` are the user's own test rows, which leave all of a random sample to calibration."""
    data, drawn = set_aside(for_training(data, progress.info, test), test, progress)
    if drawn.calibration and options.out_of_scope_share is None:
        options = replace(options, out_of_scope_share=drawn.out_of_scope_share)
    agents, share = agents_of(data), options.assumed_share
    names = [agent.name for agent in agents]
    with staging(out) as folder, tempfile.TemporaryDirectory() as scratch:
        setup = set_up(data, names, options, Path(scratch), progress)
        models = fit_models(setup, folder, Path(scratch), progress)

        calibration = calibrate(models.folds, share)
        folds = [fold.calibrated(calibration) for fold in models.folds]
        model = calibration.applied(models.shipped)
        notes = list(_warnings(setup, models, sampled=bool(drawn.calibration)))
        notes += overlap_warnings(names, folds, model.head, models.exemplars)
        for warning in notes:
            progress.warn(warning)

        sample = weighted_sample(folds, share)
        choice = _threshold(options, sample, "held-out rows")
        if options.fast_path and (fitted := fit_fast_path(folds, choice.threshold)):
            model = replace(model, fast_path=fast_path_of(fitted, model, agents, models.examples))
            notes.append(fitted.sentence)
            progress.info(fitted.sentence)

        scored = sample
        if drawn.calibration:  # last, so that it measures the model as it ships
            answers = answers_of(model, names, drawn.calibration)
            model = replace(model, traffic=(traffic := fit_traffic(answers)))
            scored, share = answers.scored(traffic), traffic.out_of_scope_share
            choice = _threshold(options, scored, "rows of the random sample")
        if choice.sentence:
            notes.append(choice.sentence)
            (progress.info if choice.supported else progress.warn)(choice.sentence)

        learned = data.rows + drawn.calibration
        settings = StoredSettings(
            threshold=choice.threshold,
            agents=agents,
            exemplars=_stored(models.exemplars, keep_logged=options.keep_examples),
            corrections=corrections_of(learned, names),
            drift_baseline=(
                drift_baseline_of(scored, choice.threshold, share) if scored.weight.size else None
            ),
            other_agents=other_agents_of(data, agents),
            goal=options.goal,
        )
        capabilities = sorted(data.capabilities, key=lambda capability: capability.name)
        fingerprints = {fingerprint(row.turns) for row in data.rows + data.example_rows}
        write_bundle(
            folder,
            model,
            settings,
            data.rules,
            np.array(sorted(fingerprints), np.int64),
            encoder=setup.backbone.name,
            precision=setup.table.precision,
            data_digest=data_digest(learned, capabilities),
        )
        bundle = read_bundle(folder)  # what cannot be read back must not replace what can
        # Beside test rows they only show wrong labels, which needs no second calibration.
        plain = (list(map(fold.predict, fold.cases)) for fold in folds)
        found = plain if test or drawn.test else _crossed(folds, model, options)
        held_out = [
            HeldOut(fold.training, [case.row for case in fold.cases], predictions)
            for fold, predictions in zip(folds, found, strict=True)
        ]
    losses, device = models.last_run.losses, setup.backbone.device.type
    return Trained(bundle, data.rows, held_out, drawn.test, notes, options, losses, device)


def fit_models(setup: Setup, folder: Path, scratch: Path, progress: Progress) -> Models:
    """The shipped model has the mean of all runs' weights, and its graph goes into `folder`."""
    rows, names, off_topic = setup.data.rows, setup.names, setup.background.held_out
    validation = _validation_rows(setup.data, names, progress)
    splits = [] if validation else cross_fit(rows)
    everything = training_set(setup, rows)
    sets = [training_set(setup, split.training) for split in splits]
    # Of two folds, one or the other trains on every row.
    runs = fine_tune_on(setup, sets if len(sets) > 1 else [*sets, everything], progress)
    shipped, exemplars = build_model(setup, everything, runs, folder / GRAPH)
    folds = []
    for number, (split, learned, run) in enumerate(zip(splits, sets, runs, strict=False)):
        model, _ = build_model(setup, learned, [run], scratch / f"{number}.onnx")
        folds.append(Fold.of(model, names, split.training, split.scored, off_topic))
    folds = folds or [Fold.of(shipped, names, rows, validation, off_topic)]
    return Models(shipped, everything.examples, exemplars, folds, runs[-1])


def _validation_rows(data: TrainingData, names: Sequence[str], progress: Progress) -> list[Row]:
    known = {*names, OUT_OF_SCOPE, data.rules.default_agent}
    usable = [row for row in unseen(data.validation, data.rows) if row.agent in known]
    if left_out := len(data.validation) - len(usable):
        progress.warn(
            f"{left_out:,} of {len(data.validation):,} validation rows are left out: each is "
            "also a training row, or names an agent that the model does not have."
        )
    return sorted(usable, key=bucket_of)[:MAX_SCORED]


def _crossed(folds: Sequence[Fold], shipped: Model, options: Options) -> list[list[Prediction]]:
    """Route each half of the held-out rows with a confidence that the other half gave."""
    predictions: list[dict[int, Prediction]] = [{} for _ in folds]
    for half in (0, 1):
        others = [replace(fold, cases=fold.cases[1 - half :: 2]) for fold in folds]
        fitted = calibrate(others, options.assumed_share)
        for fold, found in zip(folds, predictions, strict=True):
            model = fitted.applied(fold.model)
            model = replace(model, fast_path=shipped.fast_path, traffic=shipped.traffic)
            for place in range(half, len(fold.cases), 2):
                found[place] = replace(fold, model=model).predict(fold.cases[place])
    return [[found[place] for place in range(len(found))] for found in predictions]


def _threshold(options: Options, sample: WeightedSample, rows: str) -> ThresholdChoice:
    if options.threshold is None:
        return choose_threshold(options.goal, sample, rows)
    return ThresholdChoice(options.threshold, True, "")


def _stored(exemplars: Examples, *, keep_logged: bool) -> tuple[Exemplar, ...]:
    return tuple(
        Exemplar("log", example.original if keep_logged else None)
        if example.kind == "log"
        else Exemplar("capability_file", example.original)
        for example in exemplars
    )


def _warnings(setup: Setup, models: Models, *, sampled: bool) -> Iterator[str]:
    exemplars, scripts = models.exemplars, models.shipped.scripts
    unreadable = sum(script_coverage(scripts_of(one.text), scripts) < 0.5 for one in exemplars)
    if unreadable > 0.05 * len(exemplars):
        yield (
            f'The encoder "{setup.backbone.name}" cannot read {unreadable / len(exemplars):.0%} '
            "of the data, so the rules will decide such requests. Leave out --encoder, or name a "
            "multilingual one."
        )
    held_out = sum(len(fold.cases) for fold in models.folds)
    if held_out < _FEW_HELD_OUT and not sampled:
        yield (
            f"{held_out} rows could be held out, so the confidence rests mostly on defaults. "
            "Add labelled requests to have it fitted to your traffic."
        )
