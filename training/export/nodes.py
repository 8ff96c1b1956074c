"""Writing an ONNX graph node by node."""

import io
import logging
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count, islice
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper
from onnxruntime.quantization import quantize_dynamic

from training.options import Precision

OPSET = 20
WORDS = "word_vectors"  # joins the word table to the layers
STATES = "token_states"  # joins the layers to the readout
EMBEDDING = "sentence_embedding"

_RUNTIME = "com.microsoft"  # ONNX Runtime's own operators
_IR_VERSION = 10


class Nodes:
    """An input of a node is the name of a value, or else a constant."""

    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []
        self._names = (f"reach_{number}" for number in count())

    def add(self, operator: str, *inputs: Any, output: str = "", **attributes: Any) -> str:
        return self._node(operator, inputs, [output or next(self._names)], **attributes)[0]

    def fused(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        return self.add(operator, *inputs, domain=_RUNTIME, **attributes)

    def quantised(self, value: str) -> list[str]:
        """Return its 8-bit codes, their scale and their zero."""
        return self._node("DynamicQuantizeLinear", [value], list(islice(self._names, 3)))

    def _node(self, operator: str, inputs: Any, outputs: list[str], **attributes: Any) -> list[str]:
        named = [item if isinstance(item, str) else self._constant(item) for item in inputs]
        self._nodes.append(helper.make_node(operator, named, outputs, **attributes))
        return outputs

    def include(self, model: onnx.ModelProto, precision: Precision) -> None:
        """Add a graph that torch has exported."""
        del model.graph.value_info[:]
        graph = (_quantised(model) if precision == "int8" else model).graph
        parts: list[Any] = [*graph.node, *graph.initializer]
        for part in parts:
            del part.metadata_props[:]  # the notes hold this machine's paths
        self._nodes += graph.node
        self._constants += graph.initializer

    def trace(
        self, layers: torch.nn.Module, width: int, precision: Precision, edges: tuple[str, str]
    ) -> None:
        """Add a small network that reads a vector for each token. `edges` name input and output."""
        traced, (source, target) = io.BytesIO(), edges
        with quiet():
            torch.onnx.export(
                layers,
                (torch.ones(1, 4, width),),
                traced,  # type: ignore[arg-type]
                input_names=[source],
                output_names=[target],
                dynamic_axes={source: {1: "tokens"}},
                opset_version=OPSET,
                dynamo=False,  # the newer exporter takes seconds, and each fold has its graphs
            )
        self.include(onnx.load_from_string(traced.getvalue()), precision)

    def model(self, shape: list[int | str], output: str = EMBEDDING) -> onnx.ModelProto:
        graph = helper.make_graph(
            self._nodes,
            "encoder",
            [helper.make_tensor_value_info("input_ids", TensorProto.INT64, [1, "tokens"])],
            [helper.make_tensor_value_info(output, TensorProto.FLOAT, [1, *shape])],
            self._constants,
        )
        opsets = [helper.make_opsetid("", OPSET), helper.make_opsetid(_RUNTIME, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)

    def _constant(self, value: Any) -> str:
        self._constants.append(onnx.numpy_helper.from_array(np.asarray(value), next(self._names)))
        return self._constants[-1].name


def _quantised(model: onnx.ModelProto) -> onnx.ModelProto:
    with tempfile.TemporaryDirectory() as folder, quiet():
        file = Path(folder) / "int8.onnx"
        # Without `reduce_range`, sums overflow on processors that lack VNNI.
        quantize_dynamic(model, file, ["MatMul", "LSTM"], per_channel=True, reduce_range=True)
        return onnx.load(file)


@contextmanager
def quiet() -> Iterator[None]:
    """The exporter and the quantiser give advice that is not for our users."""
    earlier = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(earlier)
