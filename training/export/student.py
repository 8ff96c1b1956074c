"""The student as an ONNX graph."""

from pathlib import Path

import numpy as np
import onnx

from router_model.model.arrays import Integers
from training.export.nodes import WORDS, Nodes
from training.export.word_vectors import add_in_8_bits
from training.fit.student.network import UNKNOWN, Student
from training.options import Precision


def export_student(student: Student, row_of_id: Integers, file: Path, precision: Precision) -> None:
    """Write the student's own layers, behind a table from token ids to its word vectors."""
    table, nodes = student.narrow(student.table).detach(), Nodes()
    rows = nodes.add("Gather", row_of_id.astype(np.int32), "input_ids")
    add_in_8_bits(nodes, table.numpy(), rows)
    nodes.trace(student, table.shape[1], precision, (WORDS, "layers"))
    # A text with an unknown token comes out as zeros, and is left to the encoder.
    has_unknown = nodes.add("Equal", nodes.add("ReduceMin", rows), np.int32(UNKNOWN))
    nodes.add("Where", has_unknown, np.float32(0), "layers", output="similarity")
    onnx.save(nodes.model([student.agents.out_features], "similarity"), file)
