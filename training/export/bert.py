"""BERT's layers, written straight as fused operators.

A traced graph spells attention out in dozens of nodes that ONNX Runtime does not fuse, and
tracing takes longer than fine-tuning on a small log.
"""

from typing import Any

import numpy as np
from transformers import BertModel

from router_model.arrays import Floats
from training.export.nodes import EMBEDDING, WORDS, Nodes
from training.learning.network import MAX_TOKENS
from training.options import Precision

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
    def linear(value: str, *layers: Any) -> str:
        weight = np.concatenate([_array(layer.weight) for layer in layers]).T
        bias = np.concatenate([_array(layer.bias) for layer in layers])
        if precision == "fp32":
            return nodes.add("Add", nodes.add("MatMul", value, weight), bias)
        scales = np.abs(weight).max(0).clip(1e-9) / _WEIGHT_RANGE
        codes = np.rint(weight / scales).astype(np.int8)
        return nodes.fused("DynamicQuantizeMatMul", value, codes, scales, "", bias)

    def normed(value: str, skip: str, norm: Any) -> str:
        scale, shift = _array(norm.weight), _array(norm.bias)
        return nodes.fused("SkipLayerNormalization", value, skip, scale, shift, epsilon=norm.eps)

    start = bert.embeddings
    places = _array(start.position_embeddings.weight[:MAX_TOKENS])
    places = places + _array(start.token_type_embeddings.weight[0])
    length = nodes.add("Shape", "input_ids", start=1)
    state = normed(WORDS, nodes.add("Slice", places[None], [0], length, [1]), start.LayerNorm)
    for layer in bert.encoder.layer:
        own, mixed = layer.attention.self, layer.attention.output
        asked = nodes.split(linear(state, own.query, own.key, own.value), 3)
        seen = nodes.fused("MultiHeadAttention", *asked, num_heads=own.num_attention_heads)
        state = normed(linear(seen, mixed.dense), state, mixed.LayerNorm)
        wide = nodes.add("Gelu", linear(state, layer.intermediate.dense))
        state = normed(linear(wide, layer.output.dense), state, layer.output.LayerNorm)
    nodes.add("LpNormalization", nodes.add("ReduceMean", state, [1], keepdims=0), output=EMBEDDING)


def _array(weight: Any) -> Floats:
    array: Floats = weight.detach().cpu().numpy()
    return array
