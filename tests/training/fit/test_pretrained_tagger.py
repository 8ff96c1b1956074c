"""The tagger that the package ships, on wordings that its pretraining held out."""

import random
from statistics import mean

import pytest

from training.augment.composer import IN_A_MESSAGE, Composer
from training.augment.templates import phrases_in
from training.export.tagger import export_tagger
from training.fit.tagger.pretrained import load_pretrained

each_language = pytest.mark.parametrize("language", ["en", "zh"])


@pytest.fixture(scope="module")
def tagger(tmp_path_factory):
    file = tmp_path_factory.mktemp("tagger") / "tagger.onnx"
    return export_tagger(load_pretrained([]), file, "int8")


@each_language
@pytest.mark.parametrize("kind", IN_A_MESSAGE)
def test_the_ask_is_among_the_candidates(tagger, language, kind):
    composer = Composer([], "held_out", random.Random(0))

    def is_found(request):
        ask = request.rstrip(" .?!。？！")
        candidates = tagger.tag(composer.surrounded(request, kind).text).candidates
        return any(ask in one.text and len(one.text) < 1.3 * len(ask) + 5 for one in candidates)

    assert mean(map(is_found, phrases_in(language, "held_out")["request"][:60])) >= 0.7


@each_language
def test_remarks_ask_for_nothing_far_more_often_than_requests(tagger, language):
    lists = phrases_in(language, "held_out")
    remarks, requests = (
        mean(tagger.tag(text).no_ask > 0.5 for text in lists[name])
        for name in ("remark", "request")
    )
    assert remarks > max(0.3, 4 * requests)
    assert requests < 0.1


def test_a_teams_own_word_gets_a_row_that_starts_as_the_unknown_words():
    network = load_pretrained(["open zorblax"] * 3 + ["open quuxly"])
    assert "quuxly" not in network.table.rows
    vectors = network.word_vectors()
    assert vectors[network.table.rows["zorblax"]].equal(vectors[0])
    assert not vectors[network.table.rows["open"]].equal(vectors[0])
