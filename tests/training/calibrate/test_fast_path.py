from copy import copy
from dataclasses import replace

import numpy as np
import pytest

from router_model import Router
from router_model.agents.examples import example_of
from router_model.bundle.contents import Agent
from router_model.bundle.layout import STUDENT
from router_model.bundle.reader import read_bundle
from router_model.schema.request import Turn
from tests.support import tiny
from tests.support.processes import run
from training.calibrate.fast_path import fit_fast_path, risky_agents
from training.calibrate.folds import Fold
from training.data.rows import Row

EASY = "my refund invoice tax"


def is_easy(model, text):
    return model.predict([Turn(text)]).basis == "student"


def probabilities(model, text):
    return model.predict([Turn(text)]).probabilities


def fitted(model, count, threshold=0.5):
    rows = [Row((Turn(line["text"]),), line["agent"]) for line in tiny.rows(count, seed=5)]
    fold = Fold(model, sorted(tiny.TOPICS), rows, ["qwv xkcd zzz"], share=0)
    return fit_fast_path([fold.held_out], threshold)


def test_it_is_kept_only_where_held_out_rows_show_no_cost(model):
    assert fitted(model, 100).easy_share > 0.5
    assert fitted(model, 20) is None
    assert fitted(model, 100, threshold=1) is None
    # This student is sure of the wrong agent.
    misled = copy(model.student)
    misled.run = lambda ids: 3 * np.roll(model.student.run(ids), 1)
    assert fitted(replace(model, student=misled), 100) is None


def test_the_student_decides_nothing_near_the_threshold(model):
    assert fitted(model, 100, threshold=0.9).fast_path.min_confidence >= 0.95


@pytest.fixture
def model(tiny_model):
    return read_bundle(tiny_model).model


def test_an_easy_request_needs_no_encoder(tiny_model, monkeypatch):
    bundle = read_bundle(tiny_model)
    router = Router(bundle)
    assert "fast path" in router.route(EASY, explain=True).explanation.why
    monkeypatch.setattr(bundle.model.encoder, "run", None)
    decision = router.route(EASY)
    assert (decision.agent, decision.source, len(decision.candidates)) == ("billing", "model", 3)
    assert decision.confidence < sum(one.confidence for one in decision.candidates) < 1


def test_both_ways_give_the_same_agent_and_confidence(model):
    easy = [row["text"] for row in tiny.rows(30, seed=7) if is_easy(model, row["text"])]
    assert len(easy) > 45
    full = replace(model, fast_path=None)
    gaps = [np.abs(probabilities(model, text) - probabilities(full, text)).max() for text in easy]
    assert np.mean(gaps) < 0.01
    assert max(gaps) < 0.1


@pytest.mark.parametrize(
    "text",
    [
        "qwv xkcd zzz",
        "refund invoice tax of the roman empire",
        "refund tax in ancient rome under emperor nero",
        "invoice flight",
        f"{EASY} счёт",
    ],
)
def test_what_the_student_never_routes(model, text):
    assert not is_easy(model, text) or probabilities(model, text).sum() < 0.25


def test_a_long_ask_is_left_to_the_encoder(model):
    assert model.read_text("refund invoice " * 30).scores.embedding is not None
    assert model.read_text(EASY).scores.embedding is None


def test_the_student_refuses_plain_off_topic_text_only_if_it_knows_every_agent_well(model):
    assert is_easy(model, "qwv xkcd zzz")
    assert not is_easy(model.excluding([0]), "qwv xkcd zzz")
    assert not is_easy(replace(model, trained_agents=2), "qwv xkcd zzz")


def test_agents_that_the_student_could_wrong_are_excluded(model):
    agents = [Agent("billing"), Agent("travel"), Agent("天气")]
    examples = [example_of(f"row {n}", n % 3, "log") for n in range(30)]
    negative = example_of("refund invoice tax", 0, "negative")
    assert risky_agents(model, agents, examples) == set()
    assert risky_agents(model, agents, [*examples, negative]) == {0}
    assert risky_agents(model, [*agents[:2], Agent("天气", threshold=0.99)], examples) == {2}
    assert 1 in risky_agents(model, agents, [example for example in examples if example.agent != 1])
    assert not is_easy(model.excluding([0]), EASY)


def test_a_bundle_without_the_fast_path_has_no_student(tiny_workspace, tiny_encoder, tmp_path):
    logs = tiny_workspace / "logs.jsonl"
    options = ("--logs", logs, "--encoder", tiny_encoder, "--no-fast-path", "--out", "model")
    run("train", *options, cwd=tmp_path)
    assert not (tmp_path / "model" / STUDENT).exists()
    assert not is_easy(read_bundle(tmp_path / "model").model, EASY)
