"""The layers of any other encoder, through torch's own exporter."""

from typing import Any

import onnx
import onnxscript.optimizer
import torch
from torch import Tensor, nn

from router_model.errors import InputError
from training.export.nodes import OPSET, STATES, WORDS, Nodes, quiet
from training.fit.backbone import Backbone
from training.options import Precision


class _Layers(nn.Module):
    def __init__(self, transformer: Any) -> None:
        super().__init__()
        self.transformer = transformer

    def forward(self, words: Tensor) -> Tensor:
        states: Tensor = self.transformer(inputs_embeds=words)[0]
        return states


class Traced:
    """Tracing is slow, so it is done once, and each export puts the current weights into it."""

    def __init__(self, backbone: Backbone) -> None:
        self._layers = _Layers(backbone.transformer).eval()
        width, device = backbone.transformer.get_input_embeddings().embedding_dim, backbone.device
        try:
            with quiet():
                program = torch.onnx.export(
                    self._layers.cpu(),
                    (torch.zeros(1, 8, width),),
                    input_names=[WORDS],
                    output_names=[STATES],
                    dynamic_shapes=({1: torch.export.Dim.DYNAMIC},),
                    opset_version=OPSET,
                    optimize=False,  # it would fold the weights, and lose their names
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
        self._traced: onnx.ModelProto = program.model_proto

    def add_to(self, nodes: Nodes, precision: Precision) -> None:
        model = onnx.ModelProto()
        model.CopyFrom(self._traced)
        weights = dict(self._layers.named_parameters())
        for tensor in model.graph.initializer:
            if tensor.name in weights:
                array = weights[tensor.name].detach().cpu().numpy()
                tensor.CopyFrom(onnx.numpy_helper.from_array(array, tensor.name))
        with quiet():
            model = onnxscript.optimizer.optimize(model)
        nodes.include(model, precision)
