"""BERT's layers, written straight as fused operators.

A traced graph spells attention out in dozens of nodes that ONNX Runtime does not fuse, and
tracing takes longer than fine-tuning on a small log.
"""

from typing import Any

import numpy as np
from transformers import BertModel

from router_model.model.arrays import Floats, Integers
from training.export.nodes import STATES, WORDS, Nodes
from training.options import Precision
from training.settings import MAX_TOKENS

_WEIGHT_RANGE = 63  # 7 bits: with 8, sums overflow on processors that lack VNNI


def is_plain_bert(transformer: Any) -> bool:
    config = transformer.config
    return (
        type(transformer) is BertModel
        and config.hidden_act == "gelu"
        and not config.is_decoder
        and getattr(config, "position_embedding_type", "absolute") == "absolute"
    )


def add_bert(nodes: Nodes, bert: Any, precision: Precision) -> None:
    def linear(value: str, layer: Any) -> str:
        weight, bias = _joined(layer)
        if precision == "fp32":
            return nodes.add("Add", nodes.add("MatMul", value, weight), bias)
        return nodes.fused("DynamicQuantizeMatMul", value, *_quantised(weight), "", bias)

    def attended(value: str, own: Any) -> str:
        (weight, bias), heads = _joined(own.query, own.key, own.value), own.num_attention_heads
        if precision == "fp32":
            return nodes.fused("Attention", value, weight, bias, num_heads=heads)
        whole, scale, zero = nodes.quantised(value)
        codes, scales = _quantised(weight)
        return nodes.fused(
            "QAttention", whole, codes, bias, scale, scales, "", zero, num_heads=heads
        )

    def normed(value: str, skip: str, norm: Any) -> str:
        # After an Add, ONNX Runtime would put in its SkipLayerNormalization, which is slower.
        both, scale, shift = nodes.add("Sum", value, skip), _array(norm.weight), _array(norm.bias)
        return nodes.add("LayerNormalization", both, scale, shift, epsilon=norm.eps)

    start = bert.embeddings
    places = _array(start.position_embeddings.weight[:MAX_TOKENS])
    places = places + _array(start.token_type_embeddings.weight[0])
    length = nodes.add("Shape", "input_ids", start=1)
    state = normed(WORDS, nodes.add("Slice", places[None], [0], length, [1]), start.LayerNorm)
    for layer in bert.encoder.layer:
        seen, mixed = attended(state, layer.attention.self), layer.attention.output
        state = normed(linear(seen, mixed.dense), state, mixed.LayerNorm)
        wide = nodes.add("Gelu", linear(state, layer.intermediate.dense))
        state = normed(linear(wide, layer.output.dense), state, layer.output.LayerNorm)
    nodes.add("Identity", state, output=STATES)


def _joined(*layers: Any) -> tuple[Floats, Floats]:
    """Return the weight and the bias of one layer that does the work of all."""
    weight = np.concatenate([_array(layer.weight) for layer in layers]).T
    return weight, np.concatenate([_array(layer.bias) for layer in layers])


def _quantised(weight: Floats) -> tuple[Integers, Floats]:
    scales = np.abs(weight).max(0).clip(1e-9) / _WEIGHT_RANGE
    return np.rint(weight / scales).astype(np.int8), scales


def _array(weight: Any) -> Floats:
    array: Floats = weight.detach().cpu().numpy()
    return array
