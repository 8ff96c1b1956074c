"""The fast path, on a stored bundle."""

import random
from dataclasses import replace

import numpy as np
import pytest

from router_model import Router
from router_model.agents.examples import example_of
from router_model.bundle.reader import read_bundle
from router_model.model.context import ContextModel, value_key
from router_model.model.model import FastPath
from router_model.schema.request import Turn
from tests.released.sampling.world import LOGGED, sentence
from tests.support import tiny
from training.calibrate.fast_path import fast_path_of, fit_fast_path
from training.calibrate.held_out import Fold
from training.data.rows import Row

EASY = "please check the invoice and refund tax"


@pytest.fixture
def model(stored_bundle):
    return replace(stored_bundle.model, fast_path=FastPath(0.9))


def is_easy(model, text):
    return model.predict([Turn(text)]).basis == "words"


def rows(count, seed):
    chance = random.Random(seed)
    agents = chance.choices(LOGGED, k=count)
    return [Row((Turn(sentence(agent, False, chance)),), agent) for agent in agents]


def fitted(bundle, count, threshold=0.5, **changes):
    names, model = [agent.name for agent in bundle.agents], replace(bundle.model, **changes)
    return fit_fast_path([Fold.of(model, names, [], rows(count, 5), ["qwv xkcd zzz"])], threshold)


def test_it_is_kept_only_where_held_out_rows_show_no_cost(stored_bundle):
    assert fitted(stored_bundle, 200).easy > 100
    assert fitted(stored_bundle, 50) is None
    assert fitted(stored_bundle, 200, threshold=1) is None
    # The words alone are sure of the wrong agent, and the encoder overrules them.
    lexicon = stored_bundle.model.lexicon
    misled = replace(lexicon, agents=(lexicon.agents + 1) % len(stored_bundle.agents))
    confidence = stored_bundle.model.confidence.updated("encoder_ranking", lexical=0)
    assert fitted(stored_bundle, 200, lexicon=misled, confidence=confidence) is None


def test_what_training_says_of_it_is_what_the_model_does(stored_bundle):
    found = fitted(stored_bundle, 200, threshold=0.9)
    assert found.min_confidence >= 0.95
    fast = replace(stored_bundle.model, fast_path=FastPath(found.min_confidence))
    full = replace(fast, fast_path=None)
    easy = [row.turns for row in rows(200, 5) if is_easy(fast, row.text)]
    firsts = [[one.predict(turns).probabilities.argmax() for one in (fast, full)] for turns in easy]
    assert (found.easy, found.changed) == (len(easy), sum(a != b for a, b in firsts))


def test_requests_with_a_known_context_do_not_count_as_easy(stored_bundle):
    keys = (value_key("bank"),) * len(stored_bundle.model.head.exemplars)
    model = replace(stored_bundle.model, context=ContextModel({"tenant": keys}))
    given = [replace(row, context_values=(("tenant", "bank"),)) for row in rows(200, 5)]
    names = [agent.name for agent in stored_bundle.agents]
    assert fit_fast_path([Fold.of(model, names, [], given, ["qwv xkcd zzz"])], 0.5) is None


def test_an_easy_request_needs_no_encoder(stored_bundle, model, monkeypatch):
    router = Router(replace(stored_bundle, model=model))
    assert "fast path" in router.route(EASY, explain=True).explanation.why
    monkeypatch.setattr(model.encoder, "run", None)
    decision = router.route(EASY)
    assert (decision.agent, decision.source, len(decision.candidates)) == ("billing", "model", 3)
    assert decision.confidence < sum(one.confidence for one in decision.candidates) < 1


@pytest.mark.parametrize("text", ["qwv xkcd zzz", "invoice flight", f"{EASY} счёт на оплату дома"])
def test_what_the_words_alone_never_answer(model, text):
    assert not is_easy(model, text)


def test_both_ways_give_the_same_agent_and_confidence(model):
    easy = [row.turns for row in rows(200, 7) if is_easy(model, row.text)]
    assert len(easy) > 45
    ways = model, replace(model, fast_path=None)
    fast, full = (np.array([way.predict(turns).probabilities for turns in easy]) for way in ways)
    assert fast.argmax(axis=1).tolist() == full.argmax(axis=1).tolist()
    assert np.abs(fast - full).max() < 0.1


@pytest.mark.xfail(
    reason="The words' confidence is fitted apart, and lies 0.02 from the encoder's.", strict=True
)
def test_the_mean_gap_between_the_two_ways_is_small(fixed_model):
    """`benchmarks.speed` measures it on real sets."""
    model = read_bundle(fixed_model).model
    easy = [[Turn(row["text"])] for row in tiny.rows(30, seed=7) if is_easy(model, row["text"])]
    assert len(easy) > 45
    ways = model, replace(model, fast_path=None)
    fast, full = (np.array([way.predict(turns).probabilities for turns in easy]) for way in ways)
    assert np.abs(fast - full).max(axis=1).mean() < 0.01


def test_a_long_request_is_easy_only_where_the_logs_are_long(model):
    long = f"{EASY}. " * 20
    assert not is_easy(model, long)
    assert is_easy(replace(model, logged_length=500), long)


def test_agents_that_the_words_could_wrong_are_excluded(stored_bundle, model):
    agents = [replace(agent, threshold=None) for agent in stored_bundle.agents]
    examples = [example_of(f"row {n}", n % len(agents), "log") for n in range(30 * len(agents))]
    found, billing = fitted(stored_bundle, 200), [one.name for one in agents].index("billing")
    assert fast_path_of(found, model, agents, examples).excluded == (billing,)  # `not_good_at`
    none = replace(model, head=replace(model.head, negative_agents=np.zeros(0, int)))
    strict = [*agents[:-1], replace(agents[-1], threshold=0.99)]
    assert fast_path_of(found, none, strict, examples).excluded == (len(agents) - 1,)
    assert 2 in fast_path_of(found, none, agents, [e for e in examples if e.agent != 2]).excluded
    assert is_easy(model, EASY)
    assert not is_easy(model.excluding([billing]), EASY)
