"""The torch encoder as an ONNX graph, with int8 or float32 weights."""

from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any

import onnx
import torch
from torch import Tensor, nn

from router_model.errors import InputError
from router_model.model.arrays import l2_normalised
from router_model.model.encoder import Encoder
from training import settings
from training.export.bert import add_bert, is_plain_bert
from training.export.nodes import EMBEDDING, OPSET, STATES, WORDS, Nodes, quiet
from training.export.word_table import Vocabulary, WordTable, word_table
from training.fit.backbone import Backbone, embed_all
from training.options import Precision
from training.progress import Progress

_CHECKED = 100  # texts


def export(backbone: Backbone, table: WordTable, file: Path) -> Encoder:
    nodes, precision = Nodes(), table.precision
    table.add_to(nodes)
    if is_plain_bert(backbone.transformer):
        add_bert(nodes, backbone.transformer, precision)
    else:
        nodes.include(_traced(backbone), precision)
    readout, width = deepcopy(backbone.readout).cpu(), backbone.transformer.config.hidden_size
    nodes.trace(readout, width, "fp32", (STATES, EMBEDDING))
    onnx.save(nodes.model([backbone.width]), file)
    return Encoder(file, table.tokenizer)


def trial_export(
    backbone: Backbone,
    vocabulary: Vocabulary,
    precision: Precision,
    texts: Sequence[str],
    file: Path,
    progress: Progress,
) -> tuple[WordTable, Encoder]:
    """Hold the graph to the torch model before any time goes into fine-tuning."""
    table = word_table(backbone, vocabulary, precision)
    encoder = export(backbone, table, file)
    sample = [text[:200] for text in texts[:: 1 + len(texts) // _CHECKED]]
    original, exported = backbone.embed(sample), embed_all(encoder, sample)
    # Some encoders find any two texts alike, so what most texts share is taken away.
    shared = 0.9 * original.mean(axis=0)
    cosine = (l2_normalised(original - shared) * l2_normalised(exported - shared)).sum(1).mean()
    if cosine >= settings.MIN_EXPORT_COSINE:
        return table, encoder
    if precision == "fp32":
        raise InputError(
            f'The ONNX export of "{backbone.name}" does not match the torch model. '
            "Choose another --encoder."
        )
    progress.warn(
        f"int8 weights change this encoder's embeddings (mean cosine {cosine:.3f}), so the bundle "
        "has fp32 weights. It is larger and slower."
    )
    return trial_export(backbone, vocabulary, "fp32", texts, file, progress)


class _Layers(nn.Module):
    def __init__(self, transformer: Any) -> None:
        super().__init__()
        self.transformer = transformer

    def forward(self, words: Tensor) -> Tensor:
        states: Tensor = self.transformer(inputs_embeds=words)[0]
        return states


def _traced(backbone: Backbone) -> onnx.ModelProto:
    """Return the layers of any encoder, through torch's own exporter."""
    width, device = backbone.transformer.get_input_embeddings().embedding_dim, backbone.device
    try:
        with quiet():
            program = torch.onnx.export(
                _Layers(backbone.transformer).eval().cpu(),
                (torch.zeros(1, 8, width),),
                input_names=[WORDS],
                output_names=[STATES],
                dynamic_shapes=({1: torch.export.Dim.DYNAMIC},),
                opset_version=OPSET,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        raise InputError(
            f'The encoder "{backbone.name}" cannot be exported to ONNX. '
            "Choose one of the BERT family with --encoder."
        ) from error
    finally:
        backbone.transformer.to(device)
    assert program is not None
    traced: onnx.ModelProto = program.model_proto
    return traced
