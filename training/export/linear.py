"""A torch linear layer as nodes, with int8 or float32 weights."""

from typing import Any

import numpy as np

from router_model.model.arrays import Floats, Integers
from training.export.nodes import Nodes
from training.options import Precision

_WEIGHT_RANGE = 63  # 7 bits: with 8, sums overflow on processors that lack VNNI


def add_linear(nodes: Nodes, value: str, layer: Any, precision: Precision) -> str:
    weight, bias = joined(layer)
    if precision == "fp32":
        return nodes.add("Add", nodes.add("MatMul", value, weight), bias)
    return nodes.fused("DynamicQuantizeMatMul", value, *quantised(weight), "", bias)


def joined(*layers: Any) -> tuple[Floats, Floats]:
    """The weight and the bias of one layer that does the work of all."""
    weight = np.concatenate([array_of(layer.weight) for layer in layers]).T
    return weight, np.concatenate([array_of(layer.bias) for layer in layers])


def quantised(weight: Floats) -> tuple[Integers, Floats]:
    scales = np.abs(weight).max(0).clip(1e-9) / _WEIGHT_RANGE
    return np.rint(weight / scales).astype(np.int8), scales


def array_of(weight: Any) -> Floats:
    array: Floats = weight.detach().cpu().numpy()
    return array
