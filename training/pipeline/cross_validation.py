"""The models of one training run: those that are kept from some rows, and the one that ships."""

import random
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import datasets
import torch

from router_model.agents.capabilities import OUT_OF_SCOPE
from router_model.bundle.layout import GRAPH, STUDENT
from router_model.model.classifier import Model
from router_model.model.encoder import Encoder
from training.calibrate.fast_path import MIN_HELD_OUT
from training.calibrate.folds import Trial
from training.data.inputs import Material
from training.data.rows import Row
from training.data.splits import MAX_SCORED, bucket_of, cross_fit, unseen
from training.export.student import export_student
from training.export.vocabulary import Vocabulary, trimmed
from training.fit.backbone import Network, network_for
from training.fit.background import background_for
from training.fit.batches import first_batches, further_batches
from training.fit.examples import Kind, Lesson, lessons_of
from training.fit.student.distillation import Teacher
from training.options import Options, Precision
from training.pipeline.builder import Learned, Learner
from training.progress import Listener


@dataclass(frozen=True)
class Models:
    shipped: Learned
    trials: list[Trial]
    encoder: str
    precision: Precision
    device: str
    losses: list[float]  # of the shipped model, by step


def learn(
    material: Material, names: Sequence[str], options: Options, folder: Path, listener: Listener
) -> Models:
    """The shipped model goes on from the last trial's weights, which costs far less than anew.

    Its graphs are written into `folder`.
    """
    datasets.disable_progress_bars()
    torch.manual_seed(options.seed)
    chance = random.Random(options.seed)
    material, kind = _with_rows(material)

    def lessons_from(rows: Sequence[Row]) -> list[Lesson]:
        return lessons_of(rows, material.capabilities, names, kind)

    everything = lessons_from(material.rows)
    # Validation rows are a sample of the traffic too, so the encoder must be able to read them.
    to_read = (
        lessons_from(material.rows + material.validation) if material.validation else everything
    )
    network = _network_for(to_read, options, listener)
    background = background_for(everything, network)
    validation = _validation_rows(material, names, listener)
    splits = [] if validation else cross_fit(material.rows)
    parts = [lessons_from(split.training) for split in splits]
    plans = [first_batches(part, background.lessons, chance) for part in parts]
    last_plan = (
        further_batches(everything, parts[-1], background.lessons, chance)
        if parts
        else first_batches(everything, background.lessons, chance)
    )
    vocabulary = Vocabulary(network.tokenizer)
    if not options.all_scripts:
        vocabulary = trimmed(network.tokenizer, (lesson.text for lesson in to_read))
    learner = Learner(network, vocabulary, background, len(names), options, listener)
    listener.plan(sum(map(len, [*plans, last_plan])))

    trials = []
    for split, lessons, plan in zip(splits, parts, plans, strict=True):
        learner.start(lessons, plan)
        with tempfile.TemporaryDirectory() as scratch:
            kept_back = learner.model(lessons, lessons_from(split.scored), Path(scratch, GRAPH))
        trials.append(Trial(kept_back.model, names, split.scored, background.held_out))
    if parts:
        learner.go_on(last_plan)
    else:
        learner.start(everything, last_plan)
    shipped = learner.model(everything, lessons_from(validation or material.rows), folder / GRAPH)
    held_out = len(validation) + sum(len(split.scored) for split in splits)
    if options.fast_path and held_out >= MIN_HELD_OUT:
        listener.say("Teaching a small student, for the fast path.")
        table = learner.exporter.table()
        teacher = Teacher(shipped.model, table, everything, background.lessons, chance)

        def with_student(model: Model, lessons: Sequence[Lesson]) -> Model:
            export_student(
                teacher.teach(lessons), folder / STUDENT, teacher.row_of_id, learner.precision
            )
            return replace(model, student=Encoder(folder / STUDENT, vocabulary.tokenizer))

        trials = [
            replace(trial, model=with_student(trial.model, lessons))
            for trial, lessons in zip(trials, parts, strict=True)
        ]
        # Last, so that its graph is the one that stays in the folder.
        shipped = replace(shipped, model=with_student(shipped.model, everything))
    if not trials:  # with no validation rows either, it still shows where off-topic texts lie
        trials.append(Trial(shipped.model, names, validation, background.held_out))
    losses = learner.trainee.losses
    return Models(shipped, trials, network.name, learner.precision, network.device.type, losses)


def _with_rows(material: Material) -> tuple[Material, Kind]:
    """Without logs, the files' examples are the only requests that there are to hold out."""
    if material.rows:
        return material, "log"
    bare = [replace(capability, examples=()) for capability in material.capabilities]
    return replace(material, rows=material.example_rows, capabilities=bare), "example"


def _network_for(lessons: Sequence[Lesson], options: Options, listener: Listener) -> Network:
    texts = [lesson.text for lesson in lessons if lesson.kind not in ("excerpt", "name")]
    return network_for(texts or [lesson.text for lesson in lessons], options.encoder, listener)


def _validation_rows(material: Material, names: Sequence[str], listener: Listener) -> list[Row]:
    known = {*names, OUT_OF_SCOPE, material.rules.default_agent}
    usable = [row for row in unseen(material.validation, material.rows) if row.agent in known]
    if left_out := len(material.validation) - len(usable):
        listener.warn(
            f"{left_out:,} of {len(material.validation):,} validation rows are left out: each is "
            "also a training row, or names an agent that the model does not have."
        )
    return sorted(usable, key=bucket_of)[:MAX_SCORED]
