"""The start of a graph: token ids to word vectors, which are most of a model's size."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

import numpy as np
import torch
from tokenizers import Tokenizer

from router_model.model.arrays import Floats, Integers
from router_model.text.normalisation import normalise
from router_model.text.scripts import script_of
from training.export.nodes import WORDS, Nodes
from training.fit.backbone import Backbone
from training.options import Precision

_ALWAYS = {"LATIN", "CJK"}  # the scripts that a trimmed vocabulary keeps
_LEVELS = 16
_SAMPLE = 2000  # rows from which the levels are fitted
_ROUNDS = 20


@dataclass(frozen=True)
class Vocabulary:
    tokenizer: Tokenizer
    rows: list[int] | None = None  # of the encoder's word table, where only some are kept


@dataclass(frozen=True)
class Packed:
    """A value is `mean + spread * scale * level`, and each byte names two levels."""

    mean: Floats  # by column, as is the spread
    spread: Floats
    scales: Floats  # by row
    levels: Floats
    codes: Integers


@dataclass(frozen=True)
class WordTable:
    """Word vectors are frozen, so one table serves every export."""

    tokenizer: Tokenizer
    vectors: Floats | Packed
    precision: Precision

    def add_to(self, nodes: Nodes) -> None:
        if isinstance(self.vectors, Packed):
            _add_in_4_bits(nodes, self.vectors)
        elif self.precision == "int8":
            add_in_8_bits(nodes, self.vectors)
        else:
            nodes.add("Gather", self.vectors, "input_ids", output=WORDS)


def word_table(backbone: Backbone, vocabulary: Vocabulary, precision: Precision) -> WordTable:
    embeddings = backbone.transformer.get_input_embeddings()
    ids = torch.tensor(vocabulary.rows or range(embeddings.num_embeddings), device=backbone.device)
    table = embeddings(ids).detach().cpu().numpy()  # It is called, since some encoders scale it.
    is_packed = precision == "int8" and vocabulary.rows
    return WordTable(vocabulary.tokenizer, _packed(table) if is_packed else table, precision)


def trimmed(tokenizer: Tokenizer, texts: Iterable[str]) -> Vocabulary:
    """Latin, Chinese and the scripts of these texts are cut into the same tokens as before.

    A token with a capital or a traditional character goes too, since `normalise` leaves none.
    """
    described = json.loads(tokenizer.to_str())
    model = described["model"]
    if model["type"] != "Unigram":  # the kind that the large multilingual encoders have
        return Vocabulary(tokenizer)
    own = {character for text in texts for character in text}
    scripts = _ALWAYS | {script_of(character) for character in own if character.isalpha()}

    @cache
    def can_occur(character: str) -> bool:
        is_read = not character.isalpha() or script_of(character) in scripts
        return character in own or (is_read and normalise(character) == character)

    # The graph and the post-processor know the markers by their ids, so those must not move.
    last_mark = max([*tokenizer.encode("").ids, model["unk_id"] or 0])
    pieces = enumerate(piece for piece, _ in model["vocab"])
    rows = [row for row, piece in pieces if row <= last_mark or all(map(can_occur, piece))]
    model["vocab"] = [model["vocab"][index] for index in rows]
    described["added_tokens"] = [one for one in described["added_tokens"] if one["id"] <= last_mark]
    return Vocabulary(Tokenizer.from_str(json.dumps(described)), rows)


def add_in_8_bits(nodes: Nodes, table: Floats) -> None:
    scales = np.maximum(table.max(1), -table.min(1)).clip(1e-9)[:, None] / 127
    codes = nodes.add("Gather", np.rint(table / scales).astype(np.int8), "input_ids")
    floats = nodes.add("Cast", codes, to=1)
    nodes.add("Mul", floats, nodes.add("Gather", scales, "input_ids"), output=WORDS)


def _packed(table: Floats) -> Packed:
    mean, spread = table.mean(0), table.std(0).clip(1e-9)
    values = (table - mean) / spread
    sizes = np.sqrt(np.einsum("ij,ij->i", values, values) / table.shape[1]).clip(1e-9)[:, None]
    values /= sizes
    levels = _levels(values[:: 1 + len(values) // _SAMPLE].ravel())
    codes = np.zeros(values.shape, np.uint8)
    for edge in (levels[1:] + levels[:-1]) / 2:
        codes += values > edge
    return Packed(mean, spread, sizes, levels, codes[:, ::2] * np.uint8(_LEVELS) + codes[:, 1::2])


def _add_in_4_bits(nodes: Nodes, table: Packed) -> None:
    pairs = np.stack(np.meshgrid(table.levels, table.levels, indexing="ij"), -1).reshape(-1, 2)
    codes = nodes.add("Cast", nodes.add("Gather", table.codes, "input_ids"), to=6)
    levels = nodes.add("Reshape", nodes.add("Gather", pairs, codes), [0, 0, -1])
    sized = nodes.add("Mul", levels, nodes.add("Gather", table.scales, "input_ids"))
    nodes.add("Add", nodes.add("Mul", sized, table.spread), table.mean, output=WORDS)


def _levels(values: Floats) -> Floats:
    """Lloyd's method: each level moves to the mean of the values that are nearest to it."""
    values = np.sort(values)
    levels = np.linspace(-2.7, 2.7, _LEVELS)
    for _ in range(_ROUNDS):
        groups = np.split(values, values.searchsorted((levels[1:] + levels[:-1]) / 2))
        levels = np.array([g.mean() if len(g) else levels[i] for i, g in enumerate(groups)])
    return levels.astype(np.float32)
