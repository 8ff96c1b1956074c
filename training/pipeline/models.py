"""The models of one training run: those that are kept from some rows, and the one that ships."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import datasets
import torch

from router_model.agents.examples import Example, Examples, Kind, example_of
from router_model.bundle import layout
from router_model.bundle.reader import read_tagger
from router_model.errors import InputError
from router_model.model.confidence import prior
from router_model.model.context import MISSING, ContextModel, value_key
from router_model.model.encoder import CachingEncoder
from router_model.model.model import Model
from router_model.model.tagger import Tagger
from training.augment.languages import languages_of, readable_languages, scripts_in_use
from training.data.inputs import TrainingData
from training.data.rows import Row
from training.export.graph import export, trial_export
from training.export.word_table import Vocabulary, WordTable, trimmed
from training.fit import lexicon
from training.fit.backbone import Backbone, backbone_for, embed_all, load_backbone
from training.fit.batches import plan_batches, with_unlabelled
from training.fit.examples import (
    UNLABELLED,
    Background,
    Embed,
    OwnTexts,
    background_for,
    boilerplate_of,
    examples_of,
    own_texts,
)
from training.fit.finetune import Tuned, fine_tune, initial_vectors, interpolated
from training.fit.head import build_head
from training.options import Options
from training.progress import Progress

_FEW_UNLABELLED = 200
_OPENING = 200  # characters, which say enough of a text to place it roughly


@dataclass(frozen=True)
class Setup:
    """What all models of a run share."""

    data: TrainingData
    kind: Kind  # of its rows
    names: Sequence[str]
    options: Options
    tagger: Tagger
    own: OwnTexts
    backbone: Backbone
    teacher: Backbone | None
    table: WordTable
    embed: Embed  # by the pretrained encoder
    background: Background


@dataclass(frozen=True)
class TrainingSet:
    rows: Sequence[Row]
    boilerplate: frozenset[int]
    examples: list[Example]


def set_up(
    data: TrainingData, names: Sequence[str], options: Options, scratch: Path, progress: Progress
) -> Setup:
    datasets.disable_progress_bars()
    kind: Kind = "log"
    if not data.rows:  # The files' examples are then the only requests that there are to hold out.
        bare = [replace(capability, examples=()) for capability in data.capabilities]
        data, kind = replace(data, rows=data.example_rows, capabilities=bare), "example"
    tagger = read_tagger(layout.SHIPPED)
    own = own_texts([*data.rows, *data.validation, *data.unlabelled], tagger)
    examples = examples_of(data.rows, own, (), data.capabilities, names, kind)
    # Validation rows are a sample of the traffic too, so the encoder must be able to read them.
    to_read = [*examples, *examples_of(data.validation, own, (), (), ())]
    texts = [one.text for one in to_read if one.kind not in ("excerpt", "name")]
    texts = texts or [one.text for one in to_read]
    backbone = backbone_for(texts, options.encoder, progress)
    teacher = _teacher(options.teacher, texts, data, progress) if options.teacher else None
    vocabulary = Vocabulary(backbone.tokenizer)
    if not options.all_scripts:
        vocabulary = trimmed(backbone.tokenizer, (example.text for example in to_read))
    file = scratch / "pretrained.onnx"
    table, encoder = trial_export(backbone, vocabulary, options.precision, texts, file, progress)
    embed = partial(embed_all, CachingEncoder(encoder), characters=_OPENING)
    background = background_for(examples, embed)
    return Setup(
        data, kind, names, options, tagger, own, backbone, teacher, table, embed, background
    )


def training_set(setup: Setup, rows: Sequence[Row]) -> TrainingSet:
    boilerplate, files = boilerplate_of(rows, setup.own), setup.data.capabilities
    examples = examples_of(rows, setup.own, boilerplate, files, setup.names, setup.kind)
    return TrainingSet(rows, boilerplate, examples)


def fine_tune_on(setup: Setup, sets: Sequence[TrainingSet], progress: Progress) -> list[Tuned]:
    """A teacher learns each set anew, or it would pass on the labels of held-out rows."""
    torch.manual_seed(setup.options.seed)
    rng, background = random.Random(setup.options.seed), setup.background.examples
    texts = (setup.own[row.turns] for row in setup.data.unlabelled)
    unlabelled = sorted({example_of(text, UNLABELLED, "log") for text in texts})
    plans = [plan_batches(one.examples, background, rng) for one in sets]
    taught = [with_unlabelled(plan, unlabelled, rng) for plan in plans] if setup.teacher else []
    progress.plan(sum(map(len, plans + taught)))
    runs = []
    for one, plan, own_plan in zip(sets, plans, taught or plans, strict=True):
        vectors_by = partial(initial_vectors, [*one.examples, *background], len(setup.names))
        teacher = None
        if larger := setup.teacher:
            run = fine_tune(larger, vectors_by(larger.embed), plan, progress.step)
            teacher = interpolated(larger, [run], one.examples)
        start = vectors_by(setup.embed)
        runs.append(fine_tune(setup.backbone, start, own_plan, progress.step, teacher))
    return runs


def build_model(
    setup: Setup, learned: TrainingSet, runs: Sequence[Tuned], graph: Path
) -> tuple[Model, list[Example]]:
    """Return a model whose confidence is the prior, and the exemplars of its head."""
    examples, background = learned.examples, setup.background.examples
    tuned = interpolated(setup.backbone, runs, examples)
    encoder, fields = export(tuned.backbone, setup.table, graph), setup.data.context_fields
    head, exemplars = build_head(encoder, tuned.vectors, examples, background)
    private, tokenizer = not setup.options.keep_examples, encoder.tokenizer
    vocabulary = lexicon.vocabulary_of([*examples, *background], tokenizer, private=private)
    model = Model(
        tagger=setup.tagger,
        encoder=encoder,
        head=head,
        lexicon=lexicon.fit_lexicon([*examples, *background], len(setup.names)),
        confidence=prior(),
        trained_agents=len(setup.names),
        scripts=lexicon.readable_scripts(examples, tokenizer),
        logged_scripts=scripts_in_use([one.text for one in examples if one.is_positive]),
        vocabulary=vocabulary,
        real_words=lexicon.real_words_near(vocabulary, tokenizer),
        logged_length=lexicon.logged_length(examples),
        boilerplate=learned.boilerplate,
        conversation=lexicon.fit_conversation(learned.rows, setup.names),
        context=ContextModel({field: _value_keys(field, exemplars) for field in fields}),
    )
    return model, exemplars


def _value_keys(field: str, exemplars: Examples) -> tuple[int, ...]:
    values = (dict(exemplar.context).get(field) for exemplar in exemplars)
    return tuple(value_key(value) if value else MISSING for value in values)


def _teacher(name: str, texts: Sequence[str], data: TrainingData, progress: Progress) -> Backbone:
    teacher = load_backbone(name, "--teacher")
    if not set(languages_of(texts)) <= set(readable_languages(teacher.tokenizer)):
        raise InputError(
            f'The teacher "{name}" cannot read Chinese, which the data holds. '
            "Give --teacher a multilingual model."
        )
    progress.info(f"Teacher: {name}, with {len(data.unlabelled):,} unlabelled requests.")
    if len(data.unlabelled) < _FEW_UNLABELLED:
        progress.warn(
            "A teacher helps through the requests that it labels, and has few or none. "
            "Give it some thousands with --unlabelled."
        )
    return teacher
