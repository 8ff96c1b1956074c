"""The student as an ONNX graph."""

from pathlib import Path

import numpy as np
import onnx

from router_model.model.arrays import Integers
from training.export.linear import add_linear, array_of
from training.export.nodes import WORDS, Nodes
from training.export.word_vectors import add_in_8_bits
from training.fit.student.network import OUTPUT_SCALE, UNKNOWN, Student
from training.options import Precision

_CLOSENESS = "closeness"


def export_student(student: Student, file: Path, row_of_id: Integers, precision: Precision) -> None:
    """A text with an unknown token comes out far from every agent."""
    nodes = Nodes()
    rows = nodes.add("Gather", row_of_id.astype(np.int32), "input_ids")
    add_in_8_bits(nodes, array_of(student.narrow(student.table)), rows)
    words = nodes.add("Pad", WORDS, [0, 1, 0, 0, 1, 0])
    ends = (-2, -1, np.iinfo(np.int64).max)
    shifted = [nodes.add("Slice", words, [at], [end], [1]) for at, end in enumerate(ends)]
    threes = nodes.add("Concat", *shifted, axis=-1)
    found = nodes.add("Relu", add_linear(nodes, threes, student.patterns, precision))
    pools = [nodes.add(kind, found, [1], keepdims=0) for kind in ("ReduceMean", "ReduceMax")]
    pooled = nodes.add("Concat", *pools, axis=-1)
    hidden = nodes.add("Gelu", add_linear(nodes, pooled, student.hidden, precision))
    is_lost = nodes.add("Equal", nodes.add("ReduceMin", rows), np.int32(UNKNOWN))
    scale = nodes.add("Where", is_lost, np.float32(0), np.float32(OUTPUT_SCALE))
    closeness = add_linear(nodes, hidden, student.agents, precision)
    nodes.add("Mul", closeness, scale, output=_CLOSENESS)
    onnx.save(nodes.model(student.agents.out_features, _CLOSENESS), file)
