"""The tagger as an ONNX graph."""

from pathlib import Path

import numpy as np
import onnx

from router_model.model.encoder import Graph
from router_model.model.tagger import Tagger, key_of
from training.export.nodes import WORDS, Nodes
from training.export.word_vectors import add_in_8_bits
from training.fit.tagger.network import Network
from training.options import Precision


def export_tagger(network: Network, file: Path, precision: Precision) -> Tagger:
    keys, rows = np.unique([key_of(name) for name in network.table.names[1:]], return_index=True)
    table, nodes = network.word_vectors()[np.append(0, rows + 1)], Nodes()
    add_in_8_bits(nodes, table.numpy())
    nodes.trace(network.layers, table.shape[1], precision, (WORDS, "layers"))
    onnx.save(nodes.model(["tokens", 3], "layers"), file)
    return Tagger(Graph(file), keys.astype(np.uint32))
