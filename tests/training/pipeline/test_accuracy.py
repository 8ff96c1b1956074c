"""Floors under the one real training of the tests: the example, with the multilingual encoder.

Training ends a few rows apart on another processor, so each floor is a share of many rows, well
under what `docs/benchmarks.md` reports.
"""

from itertools import pairwise
from statistics import mean

import pytest

from benchmarks.hard_requests.cases import answers
from router_model.bundle.reader import read_bundle
from tests.support.processes import ROOT
from training.data.rows import read_log
from training.evaluate.baseline import tfidf_baseline
from training.evaluate.outcomes import outcomes_of

MOST_WRONG = {
    ("gibberish", "off topic", "typos and dictation", "terse"): 0,
    ("a client's blocks, passages and trails", "retractions"): 2,
    ("follow-ups and answers", "new subjects"): 2,
    ("splitting",): 2,
}


@pytest.fixture(scope="module")
def outcomes(example_model):
    rows = read_log([ROOT / "data/test"], pytest.fail).rows
    return list(outcomes_of(read_bundle(example_model), rows))


def is_long(outcome):
    return len(outcome.row.text.encode()) > 150


def test_short_requests(outcomes):
    outcomes = [one for one in outcomes if len(one.row.turns) == 1 and not is_long(one)]
    inside = [one for one in outcomes if one.in_scope]
    assert mean(one.right for one in inside) >= 0.90
    assert mean(one.right and one.routed for one in inside) >= 0.85
    assert mean(not one.routed for one in outcomes if not one.in_scope) >= 0.6


def test_on_long_requests_it_beats_plain_tfidf(outcomes):
    long = [one for one in outcomes if one.in_scope and is_long(one)]
    logs = read_log([ROOT / "data/logs"], lambda _: None).rows
    texts, labels = [row.text for row in logs], [row.agent for row in logs]
    found = tfidf_baseline(texts, labels, [one.row.text for one in long])
    assert len(long) >= 20
    baseline = mean(agent == one.label for agent, one in zip(found, long, strict=True))
    assert mean(one.right for one in long) > baseline


def test_hard_requests(example_router):
    found = list(answers(example_router))
    parts = [one.found for one in found if one.kind == "splitting"]
    assert not any(first == second for own in parts for first, second in pairwise(own))
    for kinds, most in MOST_WRONG.items():
        own = [one for one in found if one.kind in kinds]
        assert {one.kind for one in own} == set(kinds)
        assert sum(not one.is_right for one in own) <= most, own
    assert mean(one.is_right for one in found) >= 0.75, [one for one in found if not one.is_right]
