"""Material in, bundle out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from router_model.bundle.contents import Bundle, Example, Expectation
from router_model.bundle.layout import StoredSettings
from router_model.bundle.reader import read_bundle
from router_model.bundle.writer import write_bundle
from router_model.model.fast_path import FastPath
from router_model.rules.policy import DEFAULT_THRESHOLD
from router_model.text.scripts import legibility, scripts_of
from training.calibrate.confidence import calibrate
from training.calibrate.fast_path import TOLERATED_LOSS, Fitted, fit_fast_path, risky_agents
from training.calibrate.threshold import Promise, Traffic, expected_traffic, promise_of
from training.data.agents import roster_of
from training.data.checks import rows_phrase
from training.data.corrections import corrections_of, with_refusals, without_overruled
from training.data.inputs import Material
from training.data.rows import data_digest
from training.data.splits import fingerprints
from training.evaluate.overlap import overlap_warnings
from training.export.staging import staging
from training.fit.examples import Lesson
from training.options import Options
from training.pipeline.cross_validation import Models, learn
from training.progress import Listener

_FEW_HELD_OUT = 50


@dataclass(frozen=True)
class Trained:
    bundle: Bundle  # as read back from disk
    models: Models
    traffic: Traffic
    notes: list[str]  # for the report


def train(material: Material, options: Options, out: Path, listener: Listener) -> Trained:
    current = without_overruled(material.rows)
    if overruled := len(material.rows) - len(current):
        listener.say(f"Left out {rows_phrase(overruled)} that later feedback has relabelled.")
    material = replace(material, rows=with_refusals(current, material.rules.default_agent))
    agents = roster_of(material)
    names = [agent.name for agent in agents]
    with staging(out) as folder:
        models = learn(material, names, options, folder, listener)
        model, examples = models.shipped.model, models.shipped.examples
        cases = [case for trial in models.trials for case in trial.cases]
        off_topic = [evidence for trial in models.trials for evidence in trial.off_topic]
        calibration = calibrate(cases, off_topic, options.out_of_scope_share)
        traffic = expected_traffic(cases, off_topic, calibration, options.out_of_scope_share)
        promise = (
            promise_of(traffic, options.target_precision) if options.target_precision else None
        )
        notes = list(_weak_spots(models, len(cases), promise))
        notes += overlap_warnings(names, cases, calibration, model.head, examples)
        for warning in notes:
            listener.warn(warning)
        if promise and promise.supported:
            notes.append(
                f"Threshold {promise.threshold:.3f}: held-out rows show a precision of at least "
                f"{promise.target:.1%}, at a coverage of {promise.coverage:.1%}."
            )
            listener.say(notes[-1])
        threshold = promise.threshold if promise else options.threshold
        threshold = DEFAULT_THRESHOLD if threshold is None else threshold
        fast_path = None
        if options.fast_path:
            fitted = fit_fast_path(cases, off_topic, calibration, threshold)
            if fitted:
                barred = risky_agents(model, agents, models.shipped.lessons)
                fast_path = replace(fitted.fast_path, barred=tuple(sorted(barred)))
            notes.append(_fast_path_note(fitted, fast_path))
            listener.say(notes[-1])
        settings = StoredSettings(
            threshold=threshold,
            calibration=calibration,
            agents=agents,
            scripts=tuple(model.scripts),
            vocabulary=tuple(model.vocabulary),
            examples=_stored(examples, keep_logged=options.keep_examples),
            corrections=corrections_of(material.rows, names),
            expectation=_expectation(traffic, threshold, options.out_of_scope_share),
            fast_path=fast_path,
        )
        capabilities = sorted(material.capabilities, key=lambda capability: capability.name)
        write_bundle(
            folder,
            model,
            settings,
            material.rules,
            np.unique(fingerprints(material.rows + material.example_rows)),
            encoder=models.encoder,
            precision=models.precision,
            data_digest=data_digest(material.rows, capabilities),
        )
        bundle = read_bundle(folder)  # what cannot be read back must not replace what can
    return Trained(bundle, models, traffic, notes)


def _fast_path_note(fitted: Fitted | None, fast_path: FastPath | None) -> str:
    if not (fitted and fast_path):
        return "No fast path: the held-out rows do not show that it would cost no accuracy."
    barred = len(fast_path.barred)
    return (
        f"Fast path: {fitted.easy_share:.0%} of held-out requests need no encoder, at a cost of at "
        f"most {100 * TOLERATED_LOSS:g} points."
    ) + (f" Agents that never take it: {barred}." if barred else "")


def _expectation(traffic: Traffic, threshold: float, share: float) -> Expectation | None:
    if not len(traffic.confidence):
        return None
    return Expectation(
        confidence=float(np.average(traffic.confidence, weights=traffic.weight)),
        coverage=float(np.average(traffic.confidence >= threshold, weights=traffic.weight)),
        out_of_scope=share,
    )


def _stored(examples: Sequence[Lesson], *, keep_logged: bool) -> tuple[Example, ...]:
    return tuple(
        Example("log", lesson.original if keep_logged else None)
        if lesson.kind == "log"
        else Example("capability_file", lesson.original)
        for lesson in examples
    )


def _weak_spots(models: Models, held_out: int, promise: Promise | None) -> Iterator[str]:
    examples, scripts = models.shipped.examples, models.shipped.model.scripts
    unreadable = sum(legibility(scripts_of(at.text), scripts) < 0.5 for at in examples)
    if unreadable > 0.05 * len(examples):
        yield (
            f'The encoder "{models.encoder}" cannot read {unreadable / len(examples):.0%} of the '
            "data, so the rules will decide such requests. Leave out --encoder, or name a "
            "multilingual one."
        )
    if held_out < _FEW_HELD_OUT:
        yield (
            f"{held_out} rows could be held out, so the confidence rests mostly on defaults. "
            "Add labelled requests to have it fitted to your traffic."
        )
    if promise and not promise.supported:
        yield (
            f"The held-out rows cannot support a precision of {promise.target:.1%}. The threshold "
            f"is {promise.threshold:.3f}, where they show at least "
            f"{promise.precision_at_least:.1%} at a coverage of {promise.coverage:.1%}. "
            "Add labelled rows, or ask for less."
        )
