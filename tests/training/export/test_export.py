import numpy as np
import pytest
import torch
from transformers import DistilBertConfig, DistilBertModel

from router_model.text.normalisation import normalise
from training.export.exporter import Exporter
from training.export.vocabulary import Vocabulary, trimmed
from training.fit.backbone import MULTILINGUAL_ENCODER, Backbone, load_backbone

TEXTS = ["rain", "need my invoice today please", "hotel " * 300]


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
            Backbone("", other, backbone.tokenizer),
            other.transformer.layer[0].ffn.lin2,
        )
    exporter, before = Exporter(backbone, Vocabulary(backbone.tokenizer)), backbone.embed(TEXTS)
    changed.weight.data.mul_(100)
    for precision, least in [("fp32", 0.999), ("int8", 0.99)]:
        encoder = exporter.export(tmp_path / "graph.onnx", precision)
        assert (
            cosines(encoder, backbone.embed(TEXTS)).min() > least > cosines(encoder, before).max()
        )
        assert b"site-packages" not in (tmp_path / "graph.onnx").read_bytes()


@pytest.mark.usefixtures("downloads")
def test_a_trimmed_vocabulary_reads_latin_chinese_and_the_teams_scripts_as_before(tmp_path):
    backbone = load_backbone(MULTILINGUAL_ENCODER)
    vocabulary = trimmed(backbone.tokenizer, ["καλημέρα"])
    kept = ["Überweisung für Ștefan, 12 €", "請幫我查詢龘字的發票 🙂", "Πού είναι το τιμολόγιο;"]
    kept = list(map(normalise, kept))
    for text in kept:
        assert vocabulary.tokenizer.encode(text).tokens == backbone.tokenizer.encode(text).tokens
    assert vocabulary.tokenizer.token_to_id("<unk>") in vocabulary.tokenizer.encode("счёт").ids
    encoder = Exporter(backbone, vocabulary).export(tmp_path / "graph.onnx", "int8")
    assert cosines(encoder, backbone.embed(kept), kept).min() > 0.97
    assert (tmp_path / "graph.onnx").stat().st_size < 45e6
