"""The student as an ONNX graph."""

import io
from pathlib import Path

import numpy as np
import onnx
import torch

from router_model.model.arrays import Integers
from training.export.nodes import OPSET, WORDS, Nodes, quiet
from training.export.word_vectors import add_in_8_bits
from training.fit.student.network import UNKNOWN, Student
from training.options import Precision


def export_student(student: Student, row_of_id: Integers, file: Path, precision: Precision) -> None:
    """Write the student's own layers, behind a table from token ids to its word vectors."""
    table, nodes = student.narrow(student.table).detach(), Nodes()
    rows = nodes.add("Gather", row_of_id.astype(np.int32), "input_ids")
    add_in_8_bits(nodes, table.numpy(), rows)
    nodes.include(traced_layers(student, table), precision)
    # A text with an unknown token comes out far from every agent.
    has_unknown = nodes.add("Equal", nodes.add("ReduceMin", rows), np.int32(UNKNOWN))
    nodes.add("Where", has_unknown, np.float32(0), "layers", output="similarity")
    onnx.save(nodes.model([student.agents.out_features], "similarity"), file)


def traced_layers(layers: torch.nn.Module, table: torch.Tensor) -> onnx.ModelProto:
    """Trace a small network that reads rows of `table`. Its output is named `layers`."""
    traced = io.BytesIO()
    with quiet():
        torch.onnx.export(
            layers,
            (table[None, :4],),
            traced,  # type: ignore[arg-type]
            input_names=[WORDS],
            output_names=["layers"],
            dynamic_axes={WORDS: {1: "tokens"}},
            opset_version=OPSET,
            dynamo=False,  # the newer exporter takes seconds, and each fold has a student
        )
    return onnx.load_from_string(traced.getvalue())
