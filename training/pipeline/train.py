"""From training data to a calibrated bundle."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from router_model.agents.examples import Examples
from router_model.bundle.contents import Bundle, DriftBaseline, Exemplar
from router_model.bundle.layout import StoredSettings
from router_model.bundle.reader import read_bundle
from router_model.bundle.writer import write_bundle
from router_model.model.classifier import FastPath
from router_model.rules.policy import DEFAULT_THRESHOLD
from router_model.schema.identity import fingerprint
from router_model.text.scripts import script_coverage, scripts_of
from training.calibrate.confidence import calibrate
from training.calibrate.fast_path import TOLERATED_LOSS, FittedFastPath, fit_fast_path, risky_agents
from training.calibrate.texts import weighted_sample
from training.calibrate.threshold import (
    PrecisionTarget,
    WeightedSample,
    fit_threshold,
)
from training.data.checks import rows_phrase
from training.data.corrections import corrections_of, default_as_out_of_scope, without_superseded
from training.data.inputs import TrainingData, agents_of
from training.data.rows import data_digest
from training.evaluate.overlap import overlap_warnings
from training.export.staging import staging
from training.options import Options
from training.pipeline.cross_validation import Models, fit_models
from training.progress import Progress

_FEW_HELD_OUT = 50


@dataclass(frozen=True)
class Trained:
    bundle: Bundle  # as read back from disk
    models: Models
    sample: WeightedSample
    notes: list[str]  # for the report


def train(data: TrainingData, options: Options, out: Path, progress: Progress) -> Trained:
    current = without_superseded(data.rows)
    if overruled := len(data.rows) - len(current):
        progress.say(f"Left out {rows_phrase(overruled)} that later feedback has relabelled.")
    data = replace(data, rows=default_as_out_of_scope(current, data.rules.default_agent))
    agents = agents_of(data)
    names = [agent.name for agent in agents]
    with staging(out) as folder:
        models = fit_models(data, names, options, folder, progress)
        model, exemplars = models.shipped.model, models.shipped.exemplars
        confidence = calibrate([fold.held_out for fold in models.folds], options.assumed_share)
        folds = [fold.held_out.with_confidence(confidence) for fold in models.folds]
        sample = weighted_sample(folds, options.assumed_share)
        precision = options.target_precision
        target = fit_threshold(sample, precision) if precision else None
        notes = list(_warnings(models, sum(len(fold.logged) for fold in folds), target))
        notes += overlap_warnings(names, folds, model.head, exemplars)
        for warning in notes:
            progress.warn(warning)
        if target and target.supported:
            notes.append(
                f"Threshold {target.threshold:.3f}: held-out rows show a precision of at least "
                f"{target.target:.1%}, at a coverage of {target.coverage:.1%}."
            )
            progress.say(notes[-1])
        threshold = target.threshold if target else options.threshold
        threshold = DEFAULT_THRESHOLD if threshold is None else threshold
        fast_path = None
        if options.fast_path:
            fitted = fit_fast_path(folds, threshold)
            if fitted:
                excluded = risky_agents(model, agents, models.shipped.examples)
                fast_path = replace(fitted.fast_path, excluded=tuple(sorted(excluded)))
            notes.append(_fast_path_note(fitted, fast_path))
            progress.say(notes[-1])
        settings = StoredSettings(
            threshold=threshold,
            agents=agents,
            scripts=tuple(model.scripts),
            vocabulary=tuple(model.vocabulary),
            exemplars=_stored(exemplars, keep_logged=options.keep_examples),
            corrections=corrections_of(data.rows, names),
            drift_baseline=_drift_baseline(sample, threshold, options.assumed_share),
        )
        capabilities = sorted(data.capabilities, key=lambda capability: capability.name)
        fingerprints = {fingerprint(row.turns) for row in data.rows + data.example_rows}
        write_bundle(
            folder,
            replace(model, confidence=confidence, fast_path=fast_path),
            settings,
            data.rules,
            np.array(sorted(fingerprints), np.int64),
            encoder=models.encoder,
            precision=models.precision,
            data_digest=data_digest(data.rows, capabilities),
        )
        bundle = read_bundle(folder)  # what cannot be read back must not replace what can
    return Trained(bundle, models, sample, notes)


def _fast_path_note(fitted: FittedFastPath | None, fast_path: FastPath | None) -> str:
    if not (fitted and fast_path):
        return "No fast path: the held-out rows do not show that it would cost no accuracy."
    excluded = len(fast_path.excluded)
    return (
        f"Fast path: {fitted.easy_share:.0%} of held-out requests need no encoder, at a cost of at "
        f"most {100 * TOLERATED_LOSS:g} points."
    ) + (f" Agents that never take it: {excluded}." if excluded else "")


def _drift_baseline(sample: WeightedSample, threshold: float, share: float) -> DriftBaseline | None:
    if not len(sample.confidence):
        return None
    return DriftBaseline(
        confidence=float(np.average(sample.confidence, weights=sample.weight)),
        coverage=float(np.average(sample.confidence >= threshold, weights=sample.weight)),
        out_of_scope=share,
    )


def _stored(exemplars: Examples, *, keep_logged: bool) -> tuple[Exemplar, ...]:
    return tuple(
        Exemplar("log", example.original if keep_logged else None)
        if example.kind == "log"
        else Exemplar("capability_file", example.original)
        for example in exemplars
    )


def _warnings(models: Models, held_out: int, target: PrecisionTarget | None) -> Iterator[str]:
    exemplars, scripts = models.shipped.exemplars, models.shipped.model.scripts
    unreadable = sum(script_coverage(scripts_of(one.text), scripts) < 0.5 for one in exemplars)
    if unreadable > 0.05 * len(exemplars):
        yield (
            f'The encoder "{models.encoder}" cannot read {unreadable / len(exemplars):.0%} of the '
            "data, so the rules will decide such requests. Leave out --encoder, or name a "
            "multilingual one."
        )
    if held_out < _FEW_HELD_OUT:
        yield (
            f"{held_out} rows could be held out, so the confidence rests mostly on defaults. "
            "Add labelled requests to have it fitted to your traffic."
        )
    if target and not target.supported:
        yield (
            f"The held-out rows cannot support a precision of {target.target:.1%}. The threshold "
            f"is {target.threshold:.3f}, where they show at least "
            f"{target.precision_at_least:.1%} at a coverage of {target.coverage:.1%}. "
            "Add labelled rows, or ask for less."
        )
