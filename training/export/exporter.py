"""The torch encoder as an ONNX graph, with int8 or float32 weights."""

from copy import deepcopy
from functools import cached_property
from pathlib import Path

import onnx

from router_model.model.arrays import Floats
from router_model.model.encoder import Encoder
from training.export import word_vectors
from training.export.bert import add_bert, is_plain_bert
from training.export.nodes import EMBEDDING, STATES, Nodes
from training.export.vocabulary import Vocabulary
from training.fit.backbone import Backbone
from training.options import Precision


class Exporter:
    def __init__(self, backbone: Backbone, vocabulary: Vocabulary) -> None:
        self._transformer, self._vocabulary = backbone.transformer, vocabulary
        self._backbone, self._traced = backbone, None
        if not is_plain_bert(backbone.transformer):
            from training.export.traced import Traced  # slow to import

            self._traced = Traced(backbone)

    def export(self, file: Path, precision: Precision) -> Encoder:
        """Write the graph with the weights as they are now."""
        nodes = Nodes()
        if precision == "fp32":
            word_vectors.add_whole(nodes, self.table())
        elif self._vocabulary.rows:
            word_vectors.add_in_4_bits(nodes, self._packed)
        else:
            word_vectors.add_in_8_bits(nodes, self.table())
        if self._traced:
            self._traced.add_to(nodes, precision)
        else:
            add_bert(nodes, self._transformer, precision)
        readout, width = (
            deepcopy(self._backbone.readout).cpu(),
            self._transformer.config.hidden_size,
        )
        nodes.trace(readout, width, "fp32", (STATES, EMBEDDING))
        onnx.save(nodes.model([self._backbone.width]), file)
        return Encoder(file, self._vocabulary.tokenizer)

    def table(self) -> Floats:
        """Return the word vectors, by the ids of the bundle's tokenizer."""
        table: Floats = self._transformer.get_input_embeddings().weight.detach().cpu().numpy()
        return table[self._vocabulary.rows] if self._vocabulary.rows else table

    @cached_property
    def _packed(self) -> word_vectors.Packed:
        """Word vectors are frozen, so one packing serves every export."""
        return word_vectors.packed(self.table())
