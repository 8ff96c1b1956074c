from dataclasses import replace

import numpy as np
import pytest

from router_model import Router
from router_model.agents.examples import example_of
from router_model.bundle.contents import Agent
from router_model.bundle.layout import STUDENT
from router_model.bundle.reader import read_bundle
from router_model.model.calibration import Scores
from router_model.model.fast_path import FastPath
from router_model.schema.request import Turn
from tests.support import tiny
from tests.support.processes import run
from training.calibrate.confidence import PRIOR
from training.calibrate.fast_path import fit_fast_path, risky_agents
from training.calibrate.folds import HeldOutRow
from training.data.rows import Row

EASY = "my refund invoice tax"


def scores_of(similarity, student, lexical):
    return Scores(
        "one two three four",
        np.zeros(1),
        similarity,
        lexical,
        0,
        1,
        True,
        student=student,
    )


def near(agent, similarity=0.9):
    return np.where(np.arange(10) == agent, similarity, 0.1)


def cases(count, misleading=0):
    """The encoder is always right. The student and the words agree, wrongly in this share."""
    rng, made = np.random.default_rng(0), []
    for _ in range(count):
        agent = int(rng.integers(10))
        guessed = (agent + (rng.random() < misleading)) % 10
        seen = scores_of(near(agent), near(guessed, rng.uniform(0.8, 1)), near(guessed, 1.5))
        made.append(HeldOutRow(Row((Turn("text"),), "a"), agent, lambda text, seen=seen: seen))
    return made


def test_it_is_kept_only_where_held_out_rows_show_no_cost():
    assert fit_fast_path(cases(1500), [], PRIOR, threshold=0.5).easy_share > 0.5
    assert fit_fast_path(cases(1500, misleading=0.1), [], PRIOR, threshold=0.5) is None
    assert fit_fast_path(cases(60), [], PRIOR, threshold=0.5) is None
    assert fit_fast_path(cases(1500), [], PRIOR, threshold=0.9999) is None


def test_the_minimum_confidence_rises_above_off_topic_text_that_misleads_the_student():
    stray = scores_of(near(0, 0.1), near(0, 0.9), near(0, 1.5))

    def is_easy(off_topic):
        path = fit_fast_path(cases(1500), off_topic, PRIOR, threshold=0.5).fast_path
        return (
            path.probabilities(stray.text, stray.student.copy, stray.lexical, 0, PRIOR) is not None
        )

    plainly_off = [scores_of(near(0, 0.1), near(0, 0.1), near(0, 0.1))] * 500
    assert is_easy(plainly_off)
    assert not is_easy([*plainly_off, stray])


def test_the_student_and_the_words_must_agree_on_one_agent():
    def is_easy(text, student, lexical):
        return (
            FastPath(min_confidence=0.9).probabilities(text, student.copy, lexical, 0, PRIOR)
            is not None
        )

    both = near(0, 3) + (np.arange(10) == 1) * 0.5
    assert is_easy("write the weekly report on sales", near(0), both)
    assert not is_easy("write the weekly report on sales", near(1), both)
    assert not is_easy("sales report", near(0), both)


def test_unusual_words_lower_the_confidence_and_spare_the_student():
    student = near(0)

    def confidence(score, oov_rate, ask_student=student.copy):
        found = FastPath(min_confidence=0.5).probabilities(
            "a b c d", ask_student, near(0, score), oov_rate, PRIOR
        )
        return None if found is None else found[0]

    plain = PRIOR.probabilities(scores_of(near(0), None, near(0, 1.5)))[0]
    assert confidence(1.5, 0) == pytest.approx(plain)
    assert confidence(1.5, 0.3) < plain - 0.003
    assert confidence(1.0, 0) < plain - 0.003
    assert confidence(0.5, 0.5, ask_student=None) is None


def test_a_request_that_is_not_easy_keeps_its_order_under_the_minimum_confidence():
    def capped(confidence, excluded=()):
        probabilities = np.where(np.arange(10) == 0, confidence, 0.001)
        return FastPath(0.96, excluded).capped(probabilities, PRIOR)[0]

    assert [capped(0.3), capped(0.9)] == [0.3, 0.9]
    assert 0.9 < capped(0.95) < capped(0.98) < 0.96
    assert capped(0.98, excluded=(0,)) == 0.98


def test_a_high_threshold_refuses_no_more_than_without_the_fast_path():
    path = fit_fast_path(cases(1500), [], PRIOR, threshold=0.975).fast_path
    assert path.capped(np.where(np.arange(10) == 0, 0.9751, 0), PRIOR)[0] >= 0.975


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
    easy = [row["text"] for row in tiny.rows(30, seed=7) if model.is_easy(row["text"])]
    assert len(easy) > 45
    full = replace(model, fast_path=None)
    gaps = [np.abs(model.probabilities(text) - full.probabilities(text)).max() for text in easy]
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
        "refund invoice " * 30,
    ],
)
def test_what_is_never_easy(model, text):
    assert not model.is_easy(text)


def test_agents_that_the_student_could_wrong_are_excluded(model):
    agents = [Agent("billing"), Agent("travel"), Agent("天气")]
    examples = [example_of(f"row {n}", n % 3, "log") for n in range(30)]
    negative = example_of("refund invoice tax", 0, "negative")
    assert risky_agents(model, agents, examples) == set()
    assert risky_agents(model, agents, [*examples, negative]) == {0}
    assert risky_agents(model, [*agents[:2], Agent("天气", threshold=0.99)], examples) == {2}
    assert 1 in risky_agents(model, agents, [example for example in examples if example.agent != 1])
    assert not model.excluding([0]).is_easy(EASY)


def test_a_bundle_without_the_fast_path_has_no_student(tiny_workspace, tiny_encoder, tmp_path):
    logs = tiny_workspace / "logs.jsonl"
    options = ("--logs", logs, "--encoder", tiny_encoder, "--no-fast-path", "--out", "model")
    run("train", *options, cwd=tmp_path)
    assert not (tmp_path / "model" / STUDENT).exists()
    assert not read_bundle(tmp_path / "model").model.is_easy(EASY)
