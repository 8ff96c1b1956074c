"""The weights of an agent that is added with examples."""

import numpy as np
import pytest

from router_model import Router
from router_model.agents.capabilities import Capability
from router_model.bundle.reader import read_bundle
from router_model.model.arrays import l2_normalised
from router_model.model.head import Head
from router_model.model.lexicon import Lexicon, features
from router_model.routing import few_shot
from router_model.routing.overlay import Overlay

WIDTH = 200
SUBJECT, OTHER = np.eye(WIDTH)[:2]


def around(direction, count, spread, seed=0):
    noise = l2_normalised(np.random.default_rng(seed).normal(size=(count, WIDTH)))
    return l2_normalised(direction + spread * noise).astype(np.float32)


def head_of(examples, negatives=()):
    negatives = np.array(negatives, np.float32).reshape(-1, WIDTH)
    own, against = np.zeros(len(examples), int), np.zeros(len(negatives), int)
    centroid = l2_normalised(examples.sum(0, keepdims=True))
    return Head(centroid, np.zeros(1), OTHER, examples, own, negatives, against, np.zeros(1), 0)


def fitted(examples, negatives=(), trained=None):
    whitening = np.eye(WIDTH) if trained is None else few_shot.whitening_of(head_of(trained))
    return few_shot.fitted(head_of(examples, negatives), range(len(examples)), whitening)


def mean_score(head, embeddings):
    return np.mean([head.similarity(embedding)[0] for embedding in embeddings])


@pytest.mark.parametrize("spread", [0.9, 1.3, 1.8])
def test_a_broad_agents_requests_score_as_a_narrow_ones_do(spread):
    head = fitted(around(SUBJECT, 10, spread))
    assert mean_score(head, around(SUBJECT, 100, spread, seed=1)) == pytest.approx(0.78, abs=0.1)
    assert mean_score(head, around(OTHER, 100, spread, seed=1)) < 0.2


@pytest.mark.parametrize("count", [2, 48])
def test_unrelated_examples_take_no_requests(count):
    head = fitted(around(0 * SUBJECT, count, 1))
    assert np.quantile([head.similarity(one)[0] for one in around(OTHER, 200, 1, 1)], 0.9) < 0.4


def test_an_agent_turns_away_from_trained_agents_and_from_what_it_is_not_good_at():
    examples, others = around(SUBJECT + OTHER, 10, 1), around(OTHER, 50, 0.3, seed=1)
    alone = mean_score(fitted(examples), others)
    assert mean_score(fitted(examples, trained=others), others) < alone - 0.3
    assert mean_score(fitted(examples, negatives=others[:2]), others) < alone - 0.3


def test_added_words_join_the_lexicon_and_a_full_row_keeps_its_strongest():
    keys = np.array(features("tax"), np.uint32)
    weights = np.array([[0.01, *[3] * 15]], np.float32)
    lexicon = Lexicon(keys, np.ones(1, np.float32), np.arange(16, dtype=np.int16)[None], weights)
    texts = {16: ["tax car", "car"], 17: ["tax a b c d e f", "a b c d e f"], 18: ["👍", "🙂"]}
    columns = {agent: few_shot.word_weights(own, lexicon) for agent, own in texts.items()}
    extended = few_shot.with_columns(lexicon, columns)
    assert np.flatnonzero(extended.score("car", 19)[0]).tolist() == [16]
    assert np.flatnonzero(extended.score("tax", 19)[0]).tolist() == list(range(1, 17))
    assert extended.score("tax", 19)[0][1:16] == pytest.approx(lexicon.score("tax", 16)[0][1:])


@pytest.mark.parametrize("examples", [("👍", "🙂"), ("qqq", "QQQ", "qqq"), ("q" * 5000, "?")])
def test_odd_examples_leave_the_other_agents_alone(fixed_model, examples):
    router = Router(Overlay(read_bundle(fixed_model)).over([Capability("odd", examples=examples)]))
    decision = router.route("flight hotel taxi", top_k=4, explain=True)
    assert decision.agent == "travel"
    assert 0.5 < sum(one.confidence for one in decision.candidates) <= 1
