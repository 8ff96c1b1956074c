import numpy as np
import pytest
import torch

from router_model.model.encoder import Encoder
from training.export.student import export_student
from training.fit.student.network import UNKNOWN, Student


@pytest.mark.parametrize(("precision", "share"), [("fp32", 0.02), ("int8", 0.1)])
def test_the_graph_matches_torch_on_a_padded_batch(tmp_path, precision, share):
    torch.manual_seed(0)
    table = torch.randn(50, 32)
    table[UNKNOWN] = 0
    student, texts = Student(table, agent_count=20), [[7], [3, 9], list(range(1, 40))]
    export_student(student, np.arange(50), tmp_path / "student.onnx", precision)
    graph = Encoder(tmp_path / "student.onnx", tokenizer=None)
    padded = torch.nn.utils.rnn.pad_sequence(list(map(torch.tensor, texts)), batch_first=True)
    expected = student(student.narrow(table[padded]), (padded != UNKNOWN)[..., None]).detach()
    found = np.array([graph.run(np.array([ids])) for ids in texts])
    assert np.abs(found - expected.numpy()).max() < share * expected.abs().max()
    assert not graph.run(np.array([[3, UNKNOWN, 9]])).any()
