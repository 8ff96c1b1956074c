"""Train the tagger, and write `tagger.onnx` and `tagger.npy` into `router_model/bundle/`.

It learns from the project's model-written texts alone, and reads no data set. Run it after a change
to those texts or to the tagger's layers, and then fit the prior again.
"""

import argparse
import random
import re
import string
from collections import Counter
from itertools import islice

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from benchmarks.tagger.labels import WordTable, batches_of
from benchmarks.tagger.mix import synthetic_turns
from benchmarks.tagger.network import WORD_WIDTH, Layers, Network
from benchmarks.tagger.templates import phrases_in
from router_model.bundle import layout
from router_model.model.tagger import key_of
from router_model.text.units import KINDS, UNKNOWN, name_of, units_of
from training.augment.languages import language_of
from training.export.nodes import WORDS, Nodes
from training.export.word_table import add_in_8_bits
from training.fit.backbone import Backbone, load_backbone
from training.settings import ENGLISH_ENCODER, MULTILINGUAL_ENCODER

# Whose word vectors each language gets, what a word of it looks like, and how many are taken.
_LANGUAGES = {
    "en": (ENGLISH_ENCODER, re.compile(r"[a-z]+"), 16_000),
    "zh": (MULTILINGUAL_ENCODER, re.compile(r"[\u4e00-\u9fff]"), 4500),
}
_MIN_USES = 3  # of a mark in the texts
_NEIGHBOURS = 12
_RATE = 7e-3
_NARROWING_RATE = 1.5e-3


class Narrowing(nn.Module):
    """The encoders' vectors stay frozen, so a word that no text has lies near its synonyms."""

    def __init__(self, vectors: Tensor) -> None:
        super().__init__()
        self._vectors = vectors
        self.narrow = nn.Linear(vectors.shape[1], WORD_WIDTH)

    def forward(self, rows: Tensor) -> Tensor:
        return self.narrow(self._vectors[rows])


def untrained() -> Network:
    """Each language has columns of its own, and so has each mark and each kind of unit."""
    lists = (found for code in _LANGUAGES for found in phrases_in(code, "training").values())
    used = Counter(unit.name for found in lists for text in found for unit in units_of(text))
    marks = [name for name, uses in used.items() if uses >= _MIN_USES and not name.isalpha()]
    names = [*dict.fromkeys([UNKNOWN, *KINDS, *string.punctuation, *sorted(marks)])]
    blocks, neighbours = [16 * torch.eye(len(names))], [[0] * _NEIGHBOURS for _ in names]
    for language, (encoder, shape, count) in _LANGUAGES.items():
        backbone = load_backbone(encoder)
        vocabulary = backbone.tokenizer.get_vocab()
        tokens = sorted(vocabulary, key=vocabulary.__getitem__)  # the commonest come first
        common = map(name_of, islice(filter(shape.fullmatch, tokens), count))
        own = (name for name in used if name.isalpha() and language_of(name) == language)
        words = sorted({*common, *own} - {*names})
        blocks.append(_vectors_of(words, backbone))
        for part in blocks[-1].split(1000):
            nearest = (part @ blocks[-1].T).topk(_NEIGHBOURS + 1).indices[:, 1:]
            neighbours += (nearest + len(names)).tolist()
        names += words
    table = WordTable({name: row for row, name in enumerate(names)}, neighbours)
    return Network(table, Narrowing(torch.block_diag(*blocks)), Layers())


def _vectors_of(words: list[str], backbone: Backbone) -> Tensor:
    table = backbone.transformer.get_input_embeddings().weight.detach().cpu().numpy()
    blank = backbone.tokenizer.token_to_id("\u2581")
    encodings = backbone.tokenizer.encode_batch(words, add_special_tokens=False)
    vectors = np.array([table[[i for i in one.ids if i != blank]].mean(0) for one in encodings])
    vectors -= vectors.mean(0)
    return torch.from_numpy(vectors / vectors.std(1, keepdims=True))


def export(network: Network) -> None:
    _, *names = network.table.rows
    keys, rows = np.unique([key_of(name) for name in names], return_index=True)
    table, nodes = network.word_vectors()[np.append(0, rows + 1)], Nodes()
    add_in_8_bits(nodes, table.numpy())
    nodes.trace(network.layers, table.shape[1], "int8", (WORDS, "layers"))
    onnx.save(nodes.model(["tokens", 4], "layers"), layout.SHIPPED / layout.TAGGER)
    np.save(layout.SHIPPED / layout.TAGGER_WORDS, keys.astype(np.uint32))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=16_000)
    steps, rng = parser.parse_args().steps, random.Random(0)
    torch.manual_seed(0)
    network = untrained()
    turns = synthetic_turns(rng)
    network.fit(batches_of(turns, network.table, rng), steps, _RATE, _NARROWING_RATE)
    export(network)


if __name__ == "__main__":
    main()
