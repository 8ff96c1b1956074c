"""The models of one training run: those that are kept from some rows, and the one that ships."""

import random
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path

import datasets
import torch

from router_model.agents.capabilities import OUT_OF_SCOPE
from router_model.agents.examples import Example, Examples, Kind
from router_model.bundle.layout import GRAPH, STUDENT
from router_model.model.encoder import Encoder
from training.calibrate.fast_path import MIN_HELD_OUT
from training.calibrate.folds import Fold
from training.data.inputs import TrainingData
from training.data.rows import Row
from training.data.splits import MAX_SCORED, bucket_of, cross_fit, unseen
from training.export.student import export_student
from training.export.vocabulary import Vocabulary, trimmed
from training.fit.backbone import Backbone, backbone_for
from training.fit.background import background_for
from training.fit.examples import examples_of
from training.fit.finetune import Trainer
from training.fit.student.distillation import Distiller
from training.options import Options, Precision
from training.pipeline.builder import FittedModel, ModelBuilder
from training.pipeline.fine_tuning import fine_tuning_runs, load_teacher, unlabelled_examples
from training.pipeline.tagging import as_asked, fit_tagger
from training.progress import Progress


@dataclass(frozen=True)
class Models:
    shipped: FittedModel
    folds: list[Fold]
    encoder: str
    precision: Precision
    device: str
    losses: list[float]  # of the last run, by step


def fit_models(
    data: TrainingData, names: Sequence[str], options: Options, folder: Path, progress: Progress
) -> Models:
    """The shipped model has the mean of all runs' weights, and its graphs go into `folder`."""
    datasets.disable_progress_bars()
    torch.manual_seed(options.seed)
    rng = random.Random(options.seed)
    data, kind = _with_rows(data)

    # Validation rows are a sample of the traffic too, so the encoder must be able to read them.
    to_read = examples_of(data.rows + data.validation, data.capabilities, names, kind)
    backbone = _backbone_for(to_read, options, progress)
    teacher = None
    if options.teacher:
        teacher = load_teacher(options.teacher, to_read, len(data.unlabelled), progress)
    validation = _validation_rows(data, names, progress)
    splits = [] if validation else cross_fit(data.rows)
    progress.say("Learning to find the ask among its surroundings.")
    # With several folds every row is held out once, and the tagger needs some. It sees no label.
    seen = splits[0].training if len(splits) == 1 else data.rows
    described = examples_of([], data.capabilities, names, kind)
    tagger = fit_tagger(seen, described, backbone.tokenizer, folder, options)
    asked = {id(row): as_asked(row, tagger) for row in data.rows + validation}

    def examples_from(rows: Sequence[Row]) -> list[Example]:
        return examples_of([asked[id(row)] for row in rows], data.capabilities, names, kind)

    everything = examples_from(data.rows)
    background = background_for(everything, backbone)
    parts = [examples_from(split.training) for split in splits]
    if len(parts) < 2:  # Of two folds, one or the other trains on every row.
        parts.append(everything)
    vocabulary = Vocabulary(backbone.tokenizer)
    if not options.all_scripts:
        vocabulary = trimmed(backbone.tokenizer, (example.text for example in to_read))
    trainer = Trainer(backbone, len(names), progress.step)
    builder = ModelBuilder(trainer, vocabulary, background.examples, len(names), options, progress)
    runs = fine_tuning_runs(
        trainer,
        Trainer(teacher, len(names), progress.step) if teacher else None,
        parts,
        background.examples,
        unlabelled_examples([as_asked(row, tagger).text for row in data.unlabelled]),
        rng,
        progress,
    )
    held_out = len(validation) + sum(len(split.scored) for split in splits)

    def model_of(examples: Examples, checks: Sequence[Row], into: Path) -> FittedModel:
        """A fold's student learns from the fold's model, so neither has seen its held-out rows."""
        fitted = builder.model(examples, examples_from(checks), tagger, into / GRAPH)
        if not options.fast_path or held_out < MIN_HELD_OUT:
            return fitted
        table = builder.exporter.table()
        distiller = Distiller(fitted.model, table, examples, background.examples, rng)
        export_student(distiller.distil(), distiller.row_of_id, into / STUDENT, builder.precision)
        student = Encoder(into / STUDENT, vocabulary.tokenizer)
        return replace(fitted, model=replace(fitted.model, student=student))

    folds = []
    for _, examples, split in zip_longest(runs, parts, splits):
        if split:
            with tempfile.TemporaryDirectory() as scratch:
                model = model_of(examples, split.scored, Path(scratch)).model
            share = len(split.scored) / held_out
            folds.append(Fold(model, names, split.scored, background.held_out, share))
    trainer.average()
    shipped = model_of(everything, validation or data.rows, folder)
    if not folds:
        folds.append(Fold(shipped.model, names, validation, background.held_out))
    device = backbone.device.type
    return Models(shipped, folds, backbone.name, builder.precision, device, trainer.losses)


def _with_rows(data: TrainingData) -> tuple[TrainingData, Kind]:
    """Without logs, the files' examples are the only requests that there are to hold out."""
    if data.rows:
        return data, "log"
    bare = [replace(capability, examples=()) for capability in data.capabilities]
    return replace(data, rows=data.example_rows, capabilities=bare), "example"


def _backbone_for(examples: Examples, options: Options, progress: Progress) -> Backbone:
    texts = [example.text for example in examples if example.kind not in ("excerpt", "name")]
    return backbone_for(texts or [example.text for example in examples], options.encoder, progress)


def _validation_rows(data: TrainingData, names: Sequence[str], progress: Progress) -> list[Row]:
    known = {*names, OUT_OF_SCOPE, data.rules.default_agent}
    usable = [row for row in unseen(data.validation, data.rows) if row.agent in known]
    if left_out := len(data.validation) - len(usable):
        progress.warn(
            f"{left_out:,} of {len(data.validation):,} validation rows are left out: each is "
            "also a training row, or names an agent that the model does not have."
        )
    return sorted(usable, key=bucket_of)[:MAX_SCORED]
