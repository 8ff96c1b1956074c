"""Writing an ONNX graph node by node."""

from itertools import count, islice
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper

OPSET = 20
WORDS = "word_vectors"  # joins the word table to the layers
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
        """Its 8-bit codes, their scale and their zero."""
        return self._node("DynamicQuantizeLinear", [value], list(islice(self._names, 3)))

    def _node(self, operator: str, inputs: Any, outputs: list[str], **attributes: Any) -> list[str]:
        named = [at if isinstance(at, str) else self._constant(at) for at in inputs]
        self._nodes.append(helper.make_node(operator, named, outputs, **attributes))
        return outputs

    def include(self, graph: onnx.GraphProto) -> None:
        self._nodes += graph.node
        self._constants += graph.initializer

    def model(self, width: int, output: str = EMBEDDING) -> onnx.ModelProto:
        graph = helper.make_graph(
            self._nodes,
            "encoder",
            [helper.make_tensor_value_info("input_ids", TensorProto.INT64, [1, "tokens"])],
            [helper.make_tensor_value_info(output, TensorProto.FLOAT, [1, width])],
            self._constants,
        )
        opsets = [helper.make_opsetid("", OPSET), helper.make_opsetid(_RUNTIME, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)

    def _constant(self, value: Any) -> str:
        self._constants.append(onnx.numpy_helper.from_array(np.asarray(value), next(self._names)))
        return self._constants[-1].name
