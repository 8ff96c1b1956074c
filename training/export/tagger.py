"""The tagger as an ONNX graph."""

from pathlib import Path

import onnx

from router_model.model.encoder import Graph
from router_model.model.tagger import Tagger
from training.export.nodes import Nodes
from training.export.student import traced_layers
from training.export.word_vectors import add_in_8_bits
from training.fit.tagger.network import TaggerTrainer


def export_tagger(trainer: TaggerTrainer, file: Path) -> Tagger:
    """The layers keep float weights: they are small, and a recurrence compounds rounding."""
    table, nodes = trainer.narrowed_table(), Nodes()
    add_in_8_bits(nodes, table.numpy())
    nodes.include(traced_layers(trainer.layers, table), "fp32")
    onnx.save(nodes.model(["tokens", 3], "layers"), file)
    return Tagger(Graph(file), trainer.table.keys)
