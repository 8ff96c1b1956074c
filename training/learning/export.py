"""The torch encoder as an ONNX graph, with int8 or float32 weights."""

import logging
import tempfile
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxscript.optimizer
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from torch import Tensor, nn

from router_model.errors import InputError
from training.learning.network import Network
from training.options import Precision

_STAND_IN_WORDS = 16


class _WordTable(nn.Module):
    """Stands in for the word vectors, most of a model's size, until the graph is finished."""

    codes: Tensor
    scales: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("codes", torch.ones(_STAND_IN_WORDS, width, dtype=torch.int8))
        self.register_buffer("scales", torch.ones(_STAND_IN_WORDS, 1))

    def forward(self, ids: Tensor) -> Tensor:
        look_up = nn.functional.embedding
        return look_up(ids, self.codes).float() * look_up(ids, self.scales)


class _Embedder(nn.Module):
    def __init__(self, transformer: Any) -> None:
        super().__init__()
        self.transformer = transformer

    def forward(self, input_ids: Tensor) -> Tensor:
        return nn.functional.normalize(self.transformer(input_ids=input_ids)[0].mean(1), dim=-1)


class Exporter:
    """Tracing is slow, so it is done once, and each export puts the weights of the day into it."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self._embedder = _Embedder(network.transformer).eval()
        self._traced = self._trace()

    def export(self, file: Path, precision: Precision) -> None:
        graph = onnx.ModelProto()
        graph.CopyFrom(self._traced)
        weights = {n: p for n, p in self._embedder.named_parameters() if p.requires_grad}
        _replace(graph, {name: weight.detach().cpu().numpy() for name, weight in weights.items()})
        with _quiet():
            graph = onnxscript.optimizer.optimize(graph)
            _strip(graph)
            if precision == "int8":
                graph = _quantised(graph)
        _strip(graph)
        _replace(graph, self._word_table(precision))
        onnx.save(graph, file)

    def _trace(self) -> onnx.ModelProto:
        transformer, device = self._network.transformer, self._network.device
        words = transformer.get_input_embeddings()
        transformer.set_input_embeddings(_WordTable(words.embedding_dim))
        try:
            with _quiet():
                program = torch.onnx.export(
                    self._embedder.cpu(),
                    (torch.arange(4, 12)[None],),
                    input_names=["input_ids"],
                    output_names=["sentence_embedding"],
                    dynamic_shapes=({1: torch.export.Dim.DYNAMIC},),
                    opset_version=20,
                    optimize=False,  # it would fold the weights, and lose their names
                    verbose=False,
                )
        except torch.onnx.OnnxExporterError as error:
            raise InputError(
                f'The encoder "{self._network.name}" cannot be exported to ONNX. '
                "Choose one of the BERT family with --encoder."
            ) from error
        finally:
            transformer.set_input_embeddings(words)
            transformer.to(device)
        assert program is not None
        traced: onnx.ModelProto = program.model_proto
        return traced

    def _word_table(self, precision: Precision) -> dict[str, Any]:
        table = self._network.transformer.get_input_embeddings().weight.detach().cpu().numpy()
        codes, scales = table, np.ones((len(table), 1), np.float32)
        if precision == "int8":
            scales = np.maximum(table.max(1), -table.min(1)).clip(1e-9)[:, None] / 127
            codes = np.rint(table / scales).astype(np.int8)
        names = {at.name.rpartition(".")[2]: at.name for at in self._traced.graph.initializer}
        return {names["codes"]: codes, names["scales"]: scales}


def _quantised(graph: onnx.ModelProto) -> onnx.ModelProto:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "int8.onnx"
        # Without `reduce_range`, sums overflow on processors that lack VNNI.
        quantize_dynamic(
            graph,
            file,
            ["MatMul"],
            per_channel=True,
            reduce_range=True,
            weight_type=QuantType.QInt8,
        )
        return onnx.load(file)


def _replace(graph: onnx.ModelProto, arrays: Mapping[str, Any]) -> None:
    for tensor in graph.graph.initializer:
        if tensor.name in arrays:
            tensor.CopyFrom(onnx.numpy_helper.from_array(arrays[tensor.name], tensor.name))


def _strip(graph: onnx.ModelProto) -> None:
    """The shapes noted in tracing are the stand-in's, and the notes hold this machine's paths."""
    del graph.graph.value_info[:]
    parts: list[Any] = [graph, graph.graph, *graph.graph.node, *graph.graph.initializer]
    for part in parts:
        del part.metadata_props[:]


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
