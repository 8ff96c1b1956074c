"""The student's layers, in torch and as an ONNX graph."""

from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from router_model.arrays import Integers
from training.export.linear import add_linear, array_of
from training.export.nodes import WORDS, Nodes
from training.export.words import add_in_8_bits
from training.options import Precision

UNKNOWN = 0  # the row of a token that the student does not know, and of padding

_WORD_WIDTH = 128
_PATTERNS = 256
_HIDDEN = 384
_OUTPUT_SCALE = 0.2  # cosines vary less than a new layer's outputs do
_CLOSENESS = "closeness"


class Student(nn.Module):
    """Patterns of three tokens, pooled over the text: about a thirtieth of the encoder's weights.

    It reads the encoder's own word vectors, so it knows the synonyms of the logs' words.
    """

    def __init__(self, table: Tensor, agent_count: int) -> None:
        super().__init__()
        self._table = table
        self.narrow = nn.Linear(table.shape[1], _WORD_WIDTH, bias=False)
        self.patterns = nn.Linear(3 * _WORD_WIDTH, _PATTERNS)
        self.hidden = nn.Linear(2 * _PATTERNS, _HIDDEN)
        self.agents = nn.Linear(_HIDDEN, agent_count)

    def forward(self, rows: Tensor) -> Tensor:
        present = (rows != UNKNOWN)[..., None]
        words = nn.functional.pad(self.narrow(self._table[rows]), (0, 0, 1, 1))
        threes = torch.cat([words[:, :-2], words[:, 1:-1], words[:, 2:]], dim=-1)
        found = self.patterns(threes).relu() * present
        pooled = torch.cat([found.sum(1) / present.sum(1), found.amax(1)], dim=-1)
        closeness: Tensor = self.agents(nn.functional.gelu(self.hidden(pooled)))
        return _OUTPUT_SCALE * closeness

    def export(self, file: Path, row_of_id: Integers, precision: Precision) -> None:
        """A text with an unknown token comes out far from every agent."""
        nodes = Nodes()
        rows = nodes.add("Gather", row_of_id.astype(np.int32), "input_ids")
        add_in_8_bits(nodes, array_of(self.narrow(self._table)), rows)
        words = nodes.add("Pad", WORDS, [0, 1, 0, 0, 1, 0])
        ends = (-2, -1, np.iinfo(np.int64).max)
        shifted = [nodes.add("Slice", words, [at], [end], [1]) for at, end in enumerate(ends)]
        threes = nodes.add("Concat", *shifted, axis=-1)
        found = nodes.add("Relu", add_linear(nodes, threes, self.patterns, precision))
        pools = [nodes.add(kind, found, [1], keepdims=0) for kind in ("ReduceMean", "ReduceMax")]
        pooled = nodes.add("Concat", *pools, axis=-1)
        hidden = nodes.add("Gelu", add_linear(nodes, pooled, self.hidden, precision))
        is_lost = nodes.add("Equal", nodes.add("ReduceMin", rows), np.int32(UNKNOWN))
        scale = nodes.add("Where", is_lost, np.float32(0), np.float32(_OUTPUT_SCALE))
        closeness = add_linear(nodes, hidden, self.agents, precision)
        nodes.add("Mul", closeness, scale, output=_CLOSENESS)
        onnx.save(nodes.model(self.agents.out_features, _CLOSENESS), file)
