import random
import shutil

import pytest
import torch
from transformers import AutoTokenizer, BertModel

from router_model import InputError, Router
from router_model.schema.request import Turn
from tests.support import tiny
from tests.support.processes import run
from training.data import inputs
from training.data.inputs import TrainingData, read_unlabelled
from training.data.rows import Row
from training.options import Options
from training.pipeline.train import train
from training.progress import Progress

LOGGED, NEW = slice(4), slice(4, None)  # of each topic's words


def rows(words, count, seed=0):
    rng = random.Random(seed)
    return [
        Row((Turn(" ".join(rng.sample(tiny.FILLERS, 2) + rng.sample(topic[words], 3))),), agent)
        for agent, topic in tiny.TOPICS.items()
        for _ in range(count)
    ]


@pytest.fixture
def teacher(tiny_encoder, tmp_path):
    """The tiny encoder, if it knew that each topic's words mean the same."""
    shutil.copytree(tiny_encoder, folder := tmp_path / "teacher")
    model, tokenizer = BertModel.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)
    with torch.no_grad():
        for topic in tiny.TOPICS.values():
            table, ids = model.get_input_embeddings().weight, tokenizer.convert_tokens_to_ids(topic)
            table[ids] = table[ids[0]].clone()
    model.save_pretrained(folder)
    return str(folder)


def test_the_small_encoder_learns_words_that_only_unlabelled_rows_hold(
    tiny_encoder, teacher, tmp_path
):
    unlabelled = [Row(row.turns, "") for row in rows(NEW, 1000)]
    data = TrainingData(rows(LOGGED, 30), validation=rows(LOGGED, 10, 1), unlabelled=unlabelled)

    def accuracy(**options):
        options = Options(encoder=str(tiny_encoder), **options)
        router = Router(train(data, options, tmp_path / "model", Progress()).bundle)
        asked = rows(NEW, 30, seed=2)
        return sum(router.route(r.text).candidates[0].agent == r.agent for r in asked) / len(asked)

    assert accuracy() < 0.6 < 0.85 < accuracy(teacher=teacher)


def test_a_teacher_must_read_the_language_of_the_data(tiny_encoder, tmp_path):
    data = TrainingData([Row((Turn("我要退款"),), "billing"), Row((Turn("订机票"),), "travel")])
    options = Options(encoder=str(tiny_encoder), teacher=str(tiny_encoder))
    with pytest.raises(InputError, match="cannot read Chinese"):
        train(data, options, tmp_path / "model", Progress())


def test_unlabelled_requests_count_once_and_none_is_a_labelled_one(tmp_path, monkeypatch):
    logged = [{"text": "rain", "agent": "weather"}, {"text": "snow"}]
    logs = [tiny.write_rows(tmp_path / "logs.jsonl", logged)]
    (others := tmp_path / "raw.csv").write_text("text\nRAIN\nsnow\nwind\nwind\ntax\n")
    labelled = [Row((Turn(text),), "any") for text in ("rain", "tax")]
    found = [row.text for row in read_unlabelled(logs, [others], labelled, pytest.fail)]
    assert sorted(found) == ["snow", "wind"]
    monkeypatch.setattr(inputs, "MAX_UNLABELLED", 1)
    assert [row.text for row in read_unlabelled(logs, [others], labelled, pytest.fail)] == found[:1]


def test_unlabelled_rows_are_refused_without_a_teacher(tmp_path):
    done = run("train", "--unlabelled", "raw.csv", "--out", "model", cwd=tmp_path, status=2)
    assert "needs --teacher" in done.stderr
