import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Dense, Pooling
from transformers import (
    DistilBertConfig,
    DistilBertModel,
    Gemma3TextConfig,
    Gemma3TextModel,
    T5Config,
    T5Model,
)

from router_model.text.normalisation import normalise
from training.export.graph import export
from training.export.word_table import Vocabulary, trimmed, word_table
from training.fit.backbone import load_backbone
from training.settings import MULTILINGUAL_ENCODER

TEXTS = ["rain", "need my invoice today please", "hotel " * 300]


def exported(backbone, folder, precision="fp32", vocabulary=None):
    table = word_table(backbone, vocabulary or Vocabulary(backbone.tokenizer), precision)
    return export(backbone, table, folder / "graph.onnx")


def cosines(encoder, embeddings, texts=TEXTS):
    return (np.array([encoder.embed(text) for text in texts]) * embeddings).sum(1)


@pytest.mark.parametrize("family", ["bert", "another"])
def test_the_export_matches_torch_as_it_is_now(tiny_encoder, tmp_path, family):
    backbone = load_backbone(str(tiny_encoder))
    changed = backbone.transformer.encoder.layer[0].output.dense
    if family == "another":
        torch.manual_seed(0)
        sizes = {"dim": 64, "n_layers": 1, "n_heads": 2, "hidden_dim": 64, "vocab_size": 100}
        other = DistilBertModel(DistilBertConfig(**sizes, attn_implementation="eager")).eval()
        backbone, changed = (
            replace(backbone, transformer=other),
            other.transformer.layer[0].ffn.lin2,
        )
    before = backbone.embed(TEXTS)
    changed.weight.data.mul_(100)
    for precision, least in [("fp32", 0.999), ("int8", 0.99)]:
        encoder = exported(backbone, tmp_path, precision)
        assert (
            cosines(encoder, backbone.embed(TEXTS)).min() > least > cosines(encoder, before).max()
        )
        assert b"site-packages" not in (tmp_path / "graph.onnx").read_bytes()


@pytest.mark.parametrize(
    ("folder", "pooling", "prompts", "prefix"),
    [
        ("first-token", {"pooling_mode": "cls"}, {}, ""),
        ("e5-small", {"pooling_mode": "mean"}, {}, "query: "),
        (
            "prompted",
            {"pooling_mode": ("max", "weightedmean"), "include_prompt": False},
            {"document": "visa ", "query": "please check "},
            "please check ",
        ),
    ],
)
def test_an_encoder_embeds_as_its_authors_meant(
    tiny_encoder, tmp_path, folder, pooling, prompts, prefix
):
    torch.manual_seed(0)
    first, pool = (
        SentenceTransformer(str(tiny_encoder), local_files_only=True)[0],
        Pooling(64, **pooling),
    )
    first.tokenizer.add_special_tokens({"pad_token": "[PAD]", "sep_token": "[SEP]"})
    modules = [first, pool, Dense(pool.pooling_output_dimension, 24)]
    original = SentenceTransformer(modules=modules, prompts=prompts)
    original.save(str(tmp_path / folder), create_model_card=False)
    texts = TEXTS[:2]
    expected = original.encode(texts, prompt=prefix, normalize_embeddings=True)

    backbone = load_backbone(str(tmp_path / folder))
    encoder = exported(backbone, tmp_path)
    assert np.array(list(map(encoder.embed, texts))) == pytest.approx(expected, abs=1e-4)
    assert cosines(encoder, backbone.embed(texts), texts).min() > 0.999


def test_of_an_encoder_and_decoder_the_encoder_is_taken(tiny_encoder, tmp_path):
    shutil.copytree(tiny_encoder, folder := tmp_path / "t5")
    sizes = {"d_model": 32, "d_kv": 16, "d_ff": 32, "num_layers": 1, "num_heads": 2}
    T5Model(T5Config(vocab_size=100, **sizes)).save_pretrained(folder)
    backbone = load_backbone(str(folder))
    encoder = exported(backbone, tmp_path)
    assert cosines(encoder, backbone.embed(TEXTS)).min() > 0.999


def test_an_encoder_that_scales_its_word_vectors_is_exported_with_the_scale(tiny_encoder, tmp_path):
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "head_dim": 16}
    heads = {"num_attention_heads": 2, "num_key_value_heads": 1, "attn_implementation": "eager"}
    torch.manual_seed(0)
    gemma = Gemma3TextModel(Gemma3TextConfig(vocab_size=100, use_cache=False, **sizes, **heads))
    backbone = replace(load_backbone(str(tiny_encoder)), transformer=gemma.eval())
    assert cosines(exported(backbone, tmp_path), backbone.embed(TEXTS)).min() > 0.999


@pytest.mark.usefixtures("downloads")
def test_a_trimmed_vocabulary_reads_latin_chinese_and_the_teams_scripts_as_before(tmp_path):
    backbone = load_backbone(MULTILINGUAL_ENCODER)
    vocabulary = trimmed(backbone.tokenizer, ["καλημέρα"])
    kept = ["Überweisung für Ștefan, 12 €", "請幫我查詢龘字的發票 🙂", "Πού είναι το τιμολόγιο;"]
    kept = list(map(normalise, kept))
    for text in kept:
        assert vocabulary.tokenizer.encode(text).tokens == backbone.tokenizer.encode(text).tokens
    assert vocabulary.tokenizer.token_to_id("<unk>") in vocabulary.tokenizer.encode("счёт").ids
    encoder = exported(backbone, tmp_path, "int8", vocabulary)
    assert cosines(encoder, backbone.embed(kept), kept).min() > 0.97
    assert (tmp_path / "graph.onnx").stat().st_size < 45e6
