"""From training data to a calibrated bundle."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from router_model.agents.examples import Examples
from router_model.bundle.contents import Bundle, Exemplar
from router_model.bundle.layout import StoredSettings
from router_model.bundle.reader import read_bundle
from router_model.bundle.writer import write_bundle
from router_model.model.classifier import FastPath
from router_model.schema.identity import fingerprint
from router_model.text.scripts import script_coverage, scripts_of
from training.calibrate.confidence import calibrate
from training.calibrate.fast_path import TOLERATED_LOSS, FittedFastPath, fit_fast_path, risky_agents
from training.calibrate.texts import weighted_sample
from training.calibrate.threshold import ThresholdChoice, WeightedSample, choose_threshold
from training.calibrate.traffic import answers_of, drift_baseline_of, fit_traffic
from training.data.corrections import corrections_of
from training.data.inputs import TrainingData, agents_of, for_training, other_agents_of
from training.data.rows import Row, data_digest
from training.evaluate.evaluation import HeldOut
from training.export.staging import staging
from training.options import Options
from training.pipeline.cross_validation import Models, fit_models
from training.pipeline.held_out import held_out_of
from training.pipeline.sample import set_aside
from training.progress import Progress
from training.report.overlap import overlap_warnings

_FEW_HELD_OUT = 50


@dataclass(frozen=True)
class Trained:
    bundle: Bundle  # as read back from disk
    models: Models
    sample: WeightedSample  # of the held-out rows
    notes: list[str]  # for the report
    options: Options  # with the out-of-scope share that was used
    training: list[Row]
    test: list[Row]  # the random sample's test half
    held_out: list[HeldOut]
    losses: list[float]
    device: str


def train(
    data: TrainingData, options: Options, out: Path, progress: Progress, test: Sequence[Row] = ()
) -> Trained:
    """`test` are the user's own test rows, which leave all of a random sample to calibration."""
    data, drawn = set_aside(for_training(data, progress.say, test), test, progress)
    if drawn.calibration and options.out_of_scope_share is None:
        options = replace(options, out_of_scope_share=drawn.out_of_scope_share)
    agents = agents_of(data)
    names = [agent.name for agent in agents]
    with staging(out) as folder:
        models = fit_models(data, names, options, folder, progress)
        model, exemplars = models.shipped.model, models.shipped.exemplars
        confidence = calibrate([fold.held_out for fold in models.folds], options.assumed_share)
        model = replace(model, confidence=confidence)
        folds = [fold.held_out.with_confidence(confidence) for fold in models.folds]
        sample = weighted_sample(folds, options.assumed_share)
        notes = list(_warnings(models, sampled=bool(drawn.calibration)))
        notes += overlap_warnings(names, folds, model.head, exemplars)
        for warning in notes:
            progress.warn(warning)
        choice = _threshold(options, sample, "held-out rows")
        if options.fast_path:
            if fitted := fit_fast_path(folds, choice.threshold):
                excluded = tuple(sorted(risky_agents(model, agents, models.shipped.examples)))
                model = replace(model, fast_path=replace(fitted.fast_path, excluded=excluded))
            notes.append(_fast_path_note(fitted, model.fast_path))
            progress.say(notes[-1])
        traffic, scored, share = None, sample, options.assumed_share
        if drawn.calibration:  # last, so that it measures the model as it ships
            answers = answers_of(model, names, drawn.calibration)
            traffic = fit_traffic(answers)
            scored, share = answers.scored(traffic), traffic.out_of_scope_share
            choice = _threshold(options, scored, "rows of the random sample")
        baseline = (
            drift_baseline_of(scored, choice.threshold, share) if scored.weight.size else None
        )
        if choice.sentence:
            notes.append(choice.sentence)
            (progress.say if choice.supported else progress.warn)(choice.sentence)
        learned = data.rows + drawn.calibration
        settings = StoredSettings(
            threshold=choice.threshold,
            agents=agents,
            scripts=tuple(model.scripts),
            vocabulary=tuple(model.vocabulary),
            exemplars=_stored(exemplars, keep_logged=options.keep_examples),
            corrections=corrections_of(learned, names),
            drift_baseline=baseline,
            other_agents=other_agents_of(data, agents),
            goal=options.goal,
            traffic=traffic,
        )
        capabilities = sorted(data.capabilities, key=lambda capability: capability.name)
        fingerprints = {fingerprint(row.turns) for row in data.rows + data.example_rows}
        write_bundle(
            folder,
            model,
            settings,
            data.rules,
            np.array(sorted(fingerprints), np.int64),
            encoder=models.encoder,
            precision=models.precision,
            data_digest=data_digest(learned, capabilities),
        )
        bundle = read_bundle(folder)  # what cannot be read back must not replace what can
    held_out = list(held_out_of(replace(model, traffic=traffic), models.folds, data.rows))
    run = held_out, models.losses, models.device
    return Trained(bundle, models, sample, notes, options, data.rows, drawn.test, *run)


def _threshold(options: Options, sample: WeightedSample, rows: str) -> ThresholdChoice:
    if options.threshold is None:
        return choose_threshold(options.goal, sample, rows)
    return ThresholdChoice(options.threshold, True, "")


def _fast_path_note(fitted: FittedFastPath | None, fast_path: FastPath | None) -> str:
    if not (fitted and fast_path):
        return "No fast path: the held-out rows do not show that it would cost no accuracy."
    excluded = len(fast_path.excluded)
    return (
        f"Fast path: {fitted.easy_share:.0%} of held-out requests need no encoder, at a cost of at "
        f"most {100 * TOLERATED_LOSS:g} points."
    ) + (f" Agents that never take it: {excluded}." if excluded else "")


def _stored(exemplars: Examples, *, keep_logged: bool) -> tuple[Exemplar, ...]:
    return tuple(
        Exemplar("log", example.original if keep_logged else None)
        if example.kind == "log"
        else Exemplar("capability_file", example.original)
        for example in exemplars
    )


def _warnings(models: Models, *, sampled: bool) -> Iterator[str]:
    exemplars, scripts = models.shipped.exemplars, models.shipped.model.scripts
    unreadable = sum(script_coverage(scripts_of(one.text), scripts) < 0.5 for one in exemplars)
    if unreadable > 0.05 * len(exemplars):
        yield (
            f'The encoder "{models.encoder}" cannot read {unreadable / len(exemplars):.0%} of the '
            "data, so the rules will decide such requests. Leave out --encoder, or name a "
            "multilingual one."
        )
    held_out = sum(len(fold.rows) for fold in models.folds)
    if held_out < _FEW_HELD_OUT and not sampled:
        yield (
            f"{held_out} rows could be held out, so the confidence rests mostly on defaults. "
            "Add labelled requests to have it fitted to your traffic."
        )
