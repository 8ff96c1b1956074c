"""The tagger of one training run: the pretrained one, fine-tuned on the team's own rows."""

import random
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from tokenizers import Tokenizer

from router_model.agents.examples import Examples
from router_model.bundle.layout import TAGGER
from router_model.model.tagger import Tagger
from router_model.schema.request import Turn
from training.augment.languages import readable_languages
from training.data.rows import Row
from training.export.tagger import export_tagger
from training.fit.tagger.labels import batches_of
from training.fit.tagger.pretrained import load_pretrained
from training.fit.tagger.scenes import is_bare, scenes_from, sources_of
from training.options import Options

_TEXTS_A_STEP = 3
_MAX_STEPS = 1200
_RATE = 2e-3
_OWN_WORDS_RATE = 2e-2


def fit_tagger(
    rows: Sequence[Row], described: Examples, tokenizer: Tokenizer, folder: Path, options: Options
) -> Tagger:
    """`described` are the capability files' examples. The graph is written into `folder`."""
    rng = random.Random(options.seed)
    sources = sources_of(rows, described, readable_languages(tokenizer))
    texts = [*sources.requests, *(scene.text for scene in sources.turns)]
    network = load_pretrained(texts)
    if steps := min(_MAX_STEPS, len(texts) // _TEXTS_A_STEP):
        batches = batches_of(scenes_from(sources, rng), network.table, rng)
        network.fit(batches, steps, _RATE, _OWN_WORDS_RATE)
    return export_tagger(network, folder / TAGGER, options.precision)


def as_asked(row: Row, tagger: Tagger) -> Row:
    """Cut a logged message to its ask, which is what the classifier will be given."""
    if is_bare(row.text) or not (candidates := tagger.tag(row.text).candidates):
        return row
    return replace(row, turns=(*row.turns[:-1], Turn(candidates[0].text)))
