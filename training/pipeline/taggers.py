"""The tagger of one training run, as the folds have it and as it ships."""

import random
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from router_model.agents.examples import Examples
from router_model.bundle.layout import TAGGER
from router_model.model.tagger import Tagger
from router_model.schema.request import Turn
from training.augment.languages import readable_languages, shipped_texts
from training.augment.templates import all_phrases
from training.data.rows import Row
from training.export.tagger import export_tagger
from training.fit.backbone import Backbone
from training.fit.tagger.network import TaggerTrainer
from training.fit.tagger.scenes import is_bare, scenes_from, sources_of
from training.fit.tagger.words import word_table

_STEPS = 3200
_MIN_STEPS = 300
_FULL_SIZE = 10_000_000  # weights in the encoder's layers; beside fewer, the tagger gets less time
_LAST_SHARE = 0.15  # of the steps also see the wordings that calibration holds out
_LAST_RATE = 0.3


class Taggers(NamedTuple):
    for_folds: Tagger
    shipped: Tagger


def fit_taggers(
    rows: Sequence[Row], described: Examples, backbone: Backbone, folder: Path, seed: int
) -> Taggers:
    """`described` are the capability files' examples. The graph is written into `folder`."""
    rng = random.Random(seed)
    sources = sources_of(rows, described, readable_languages(backbone.tokenizer))
    texts = [*sources.requests, *(scene.text for scene in sources.turns)]
    for language in sources.languages:
        texts += [*all_phrases(language), *shipped_texts("off_topic", language)]
    vectors = backbone.transformer.get_input_embeddings().weight.detach().cpu().numpy()
    trainer = TaggerTrainer(word_table(texts, sources.languages, backbone.tokenizer, vectors), rng)
    size = sum(
        weight.numel() for weight in backbone.transformer.parameters() if weight.requires_grad
    )
    steps = max(_MIN_STEPS, round(_STEPS * min(1, size / _FULL_SIZE)))
    last_steps = round(_LAST_SHARE * steps)
    trainer.fit(scenes_from(sources, "training", rng), steps - last_steps)
    for_folds = export_tagger(trainer, folder / TAGGER)
    trainer.fit(scenes_from(sources, "all", rng), last_steps, _LAST_RATE)
    return Taggers(for_folds, export_tagger(trainer, folder / TAGGER))


def as_asked(row: Row, tagger: Tagger) -> Row:
    """Cut a logged message to its ask, which is what the classifier will be given."""
    if is_bare(row.text) or not (candidates := tagger.tag(row.text).candidates):
        return row
    return replace(row, turns=(*row.turns[:-1], Turn(candidates[0].text)))
