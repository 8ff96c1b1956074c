"""The layers of any other encoder, through torch's own exporter."""

import logging
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import onnx
import onnxscript.optimizer
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from torch import Tensor, nn

from router_model.errors import InputError
from training.export.nodes import EMBEDDING, OPSET, WORDS, Nodes
from training.fit.backbone import Network
from training.options import Precision


class _Embedder(nn.Module):
    def __init__(self, transformer: Any) -> None:
        super().__init__()
        self.transformer = transformer

    def forward(self, words: Tensor) -> Tensor:
        return nn.functional.normalize(self.transformer(inputs_embeds=words)[0].mean(1), dim=-1)


class Traced:
    """Tracing is slow, so it is done once, and each export puts the weights of the day into it."""

    def __init__(self, network: Network) -> None:
        self._embedder = _Embedder(network.transformer).eval()
        width, device = network.transformer.get_input_embeddings().embedding_dim, network.device
        try:
            with _quiet():
                program = torch.onnx.export(
                    self._embedder.cpu(),
                    (torch.zeros(1, 8, width),),
                    input_names=[WORDS],
                    output_names=[EMBEDDING],
                    dynamic_shapes=({1: torch.export.Dim.DYNAMIC},),
                    opset_version=OPSET,
                    optimize=False,  # it would fold the weights, and lose their names
                    verbose=False,
                )
        except torch.onnx.OnnxExporterError as error:
            raise InputError(
                f'The encoder "{network.name}" cannot be exported to ONNX. '
                "Choose one of the BERT family with --encoder."
            ) from error
        finally:
            network.transformer.to(device)
        assert program is not None
        self._traced: onnx.ModelProto = program.model_proto

    def add_to(self, nodes: Nodes, precision: Precision) -> None:
        model = onnx.ModelProto()
        model.CopyFrom(self._traced)
        weights = dict(self._embedder.named_parameters())
        for tensor in model.graph.initializer:
            if tensor.name in weights:
                array = weights[tensor.name].detach().cpu().numpy()
                tensor.CopyFrom(onnx.numpy_helper.from_array(array, tensor.name))
        with _quiet():
            model = onnxscript.optimizer.optimize(model)
            del model.graph.value_info[:]
            if precision == "int8":
                model = _quantised(model)
        parts: list[Any] = [*model.graph.node, *model.graph.initializer]
        for part in parts:
            del part.metadata_props[:]  # the notes hold this machine's paths
        nodes.include(model.graph)


def _quantised(model: onnx.ModelProto) -> onnx.ModelProto:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "int8.onnx"
        # Without `reduce_range`, sums overflow on processors that lack VNNI.
        quantize_dynamic(
            model,
            file,
            ["MatMul"],
            per_channel=True,
            reduce_range=True,
            weight_type=QuantType.QInt8,
        )
        return onnx.load(file)


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporter and the quantiser give advice that is not for our users."""
    earlier = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(earlier)
