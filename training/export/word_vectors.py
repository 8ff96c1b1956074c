"""The start of a graph: token ids to word vectors, which are most of a model's size."""

from dataclasses import dataclass

import numpy as np

from router_model.model.arrays import Floats, Integers
from training.export.nodes import WORDS, Nodes

_LEVELS = 16
_SAMPLE = 2000  # rows from which the levels are fitted
_ROUNDS = 20


def add_in_8_bits(nodes: Nodes, table: Floats) -> None:
    scales = np.maximum(table.max(1), -table.min(1)).clip(1e-9)[:, None] / 127
    codes = nodes.add("Gather", np.rint(table / scales).astype(np.int8), "input_ids")
    floats = nodes.add("Cast", codes, to=1)
    nodes.add("Mul", floats, nodes.add("Gather", scales, "input_ids"), output=WORDS)


@dataclass(frozen=True)
class Packed:
    """A value is `mean + spread * scale * level`, and each byte names two levels."""

    mean: Floats  # by column, as is the spread
    spread: Floats
    scales: Floats  # by row
    levels: Floats
    codes: Integers


def packed(table: Floats) -> Packed:
    mean, spread = table.mean(0), table.std(0).clip(1e-9)
    values = (table - mean) / spread
    sizes = np.sqrt(np.einsum("ij,ij->i", values, values) / table.shape[1]).clip(1e-9)[:, None]
    values /= sizes
    levels = _levels(values[:: 1 + len(values) // _SAMPLE].ravel())
    codes = np.zeros(values.shape, np.uint8)
    for edge in (levels[1:] + levels[:-1]) / 2:
        codes += values > edge
    return Packed(mean, spread, sizes, levels, codes[:, ::2] * np.uint8(_LEVELS) + codes[:, 1::2])


def add_in_4_bits(nodes: Nodes, table: Packed) -> None:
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
