"""BERT's layers, written straight as fused operators.

A traced graph spells attention out in dozens of nodes that ONNX Runtime does not fuse, and
tracing takes longer than fine-tuning on a small log.
"""

from typing import Any

from transformers import BertModel

from training.export.linear import add_linear, array_of, joined, quantised
from training.export.nodes import EMBEDDING, WORDS, Nodes
from training.fit.backbone import MAX_TOKENS
from training.options import Precision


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
        return add_linear(nodes, value, layer, precision)

    def attended(value: str, own: Any) -> str:
        (weight, bias), heads = joined(own.query, own.key, own.value), own.num_attention_heads
        if precision == "fp32":
            return nodes.fused("Attention", value, weight, bias, num_heads=heads)
        whole, scale, zero = nodes.quantised(value)
        codes, scales = quantised(weight)
        return nodes.fused(
            "QAttention", whole, codes, bias, scale, scales, "", zero, num_heads=heads
        )

    def normed(value: str, skip: str, norm: Any) -> str:
        # After an Add, ONNX Runtime would put in its SkipLayerNormalization, which is slower.
        both, scale, shift = (
            nodes.add("Sum", value, skip),
            array_of(norm.weight),
            array_of(norm.bias),
        )
        return nodes.add("LayerNormalization", both, scale, shift, epsilon=norm.eps)

    start = bert.embeddings
    places = array_of(start.position_embeddings.weight[:MAX_TOKENS])
    places = places + array_of(start.token_type_embeddings.weight[0])
    length = nodes.add("Shape", "input_ids", start=1)
    state = normed(WORDS, nodes.add("Slice", places[None], [0], length, [1]), start.LayerNorm)
    for layer in bert.encoder.layer:
        seen, mixed = attended(state, layer.attention.self), layer.attention.output
        state = normed(linear(seen, mixed.dense), state, mixed.LayerNorm)
        wide = nodes.add("Gelu", linear(state, layer.intermediate.dense))
        state = normed(linear(wide, layer.output.dense), state, layer.output.LayerNorm)
    nodes.add("LpNormalization", nodes.add("ReduceMean", state, [1], keepdims=0), output=EMBEDDING)
