from dataclasses import replace

import numpy as np
import pytest

from router_model import Router
from router_model.bundle import Agent, read_bundle
from router_model.calibration import Evidence
from router_model.fast_path import FastPath
from router_model.request import Turn
from training.calibration.easy import fit_fast_path, guarded
from training.calibration.fit import PRIOR
from training.calibration.trial import Case
from training.learning.lessons import lesson_of
from training.logs.rows import Row

EAGER = FastPath(bias=-2, score_weight=1, lead_weight=4, ceiling=0.99, floor=1)


def cases(count, misleading):
    """The encoder is always right. The words are clear, and wrong in this share of rows."""
    chance, made = np.random.default_rng(0), []
    for _ in range(count):
        agent = int(chance.integers(10))
        worded = (agent + (chance.random() < misleading)) % 10
        closeness = np.where(np.arange(10) == agent, 0.9, chance.uniform(0, 0.3, 10))
        wording = (np.arange(10) == worded) * chance.uniform(0.8, 2)
        seen = Evidence("one two three four", np.zeros(1), closeness, wording, 0, 1, True)
        made.append(Case(Row((Turn("text"),), "a"), agent, lambda text, seen=seen: seen))
    return made


def test_it_is_kept_only_where_held_out_rows_show_no_cost():
    fitted = fit_fast_path(cases(1500, misleading=0), [], PRIOR, threshold=0.5)
    assert fitted.easy_share > 0.5
    assert fitted.fast_path.confidence(fitted.fast_path.floor) > 0.95
    assert fit_fast_path(cases(1500, misleading=0.1), [], PRIOR, threshold=0.5) is None
    assert fit_fast_path(cases(60, misleading=0), [], PRIOR, threshold=0.5) is None
    assert fit_fast_path(cases(1500, misleading=0), [], PRIOR, threshold=0.999) is None


@pytest.fixture
def model(tiny_model):
    return replace(read_bundle(tiny_model).model, fast_path=EAGER)


def test_an_easy_request_needs_no_encoder(tiny_model, model, monkeypatch):
    router = Router(replace(read_bundle(tiny_model), model=model))
    assert "words alone" in router.route("refund invoice tax", explain=True).explanation.why
    monkeypatch.setattr(model.encoder, "embed", None)
    decision = router.route("refund invoice tax")
    assert (decision.agent, decision.source, len(decision.candidates)) == ("billing", "model", 3)
    assert decision.confidence < sum(one.confidence for one in decision.candidates) < 1


@pytest.mark.parametrize(
    "text",
    [
        "qwv xkcd zzz",
        "refund tax in ancient rome under emperor nero",
        "invoice flight",
        "refund invoice tax счёт",
        "refund invoice " * 30,
    ],
)
def test_what_is_never_easy(model, text):
    assert not model.is_easy(text)


def test_a_few_words_of_two_agents_are_not_easy_however_far_one_leads():
    wording = np.array([3.0, 0.6, 0.0])
    assert EAGER.chances("sales report", wording, 0) is None
    assert EAGER.chances("write the weekly report on sales", wording, 0) is not None


def test_agents_that_words_could_wrong_are_barred(model):
    agents = [Agent("billing"), Agent("travel"), Agent("天气")]
    lessons = [lesson_of(f"row {n}", n % 3, "log") for n in range(30)]
    declined = lesson_of("refund of tax", 0, "declined")
    assert guarded(EAGER, model, agents, lessons).barred == ()
    assert guarded(EAGER, model, agents, [*lessons, declined]).barred == (0,)
    assert guarded(EAGER, model, [*agents[:2], Agent("天气", threshold=0.99)], lessons).barred == (
        2,
    )
    assert 1 in guarded(EAGER, model, agents, [at for at in lessons if at.agent != 1]).barred
    assert not replace(model, fast_path=replace(EAGER, barred=(0,))).is_easy("refund invoice tax")
