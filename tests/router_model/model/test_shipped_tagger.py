"""The tagger that the package ships, on wordings that its training held out.

It is a stored file, so these shares are the same in every run.
"""

import random
import re
from statistics import mean

import pytest

from benchmarks.tagger.composer import IN_A_MESSAGE, Composer
from benchmarks.tagger.templates import phrases_in
from router_model.bundle.layout import SHIPPED
from router_model.bundle.reader import read_tagger
from router_model.text.normalisation import words

each_language = pytest.mark.parametrize("language", ["en", "zh"])


@pytest.fixture(scope="module")
def tagger():
    return read_tagger(SHIPPED)


def surrounded(language, kind):
    composer = Composer([], "held_out", random.Random(0))
    return [
        composer.surrounded(one, kind) for one in phrases_in(language, "held_out")["request"][:60]
    ]


def written_by(role, turn):
    return "".join(fragment.text for fragment in turn.fragments if fragment.role == role)


@each_language
@pytest.mark.parametrize("kind", IN_A_MESSAGE)
def test_the_ask_is_read(tagger, language, kind):
    turns = surrounded(language, kind)
    assert not any(re.search(r"\{[a-z_]+\??\}|</>", turn.text) for turn in turns)
    assert (
        mean(written_by("ask", one) in tagger.tag(one.text).views[0].text for one in turns) >= 0.8
    )


def share_read(tagger, turn, view=0):
    """Of the words beside the ask."""
    ask, read = (
        len(words(written_by("ask", turn))),
        tagger.tag(turn.text).views[: view + 1][-1].text,
    )
    return (len(words(read)) - ask) / max(1, len(words(turn.text)) - ask)


@each_language
@pytest.mark.parametrize("kind", ["story", "form", "paste_beside"])
def test_what_the_person_wrote_stays(tagger, language, kind):
    assert mean(share_read(tagger, turn) for turn in surrounded(language, kind)) > 0.9


@each_language
@pytest.mark.parametrize("kind", ["tags_beside", "passages_beside"])
def test_what_is_not_theirs_goes(tagger, language, kind):
    assert mean(share_read(tagger, turn) for turn in surrounded(language, kind)) < 0.3


@each_language
def test_what_is_withdrawn_is_no_part_of_the_ask(tagger, language):
    turns = surrounded(language, "retraction_before")
    assert mean(share_read(tagger, turn, view=1) for turn in turns) < 0.3


@each_language
def test_held_out_wordings_are_not_trained_on(language):
    training, held_out = (phrases_in(language, side) for side in ("training", "held_out"))
    for name in ("small_talk", "retraction", "hand_off", "sentence", "answer"):
        assert held_out[name]
        assert not set(held_out[name]) & set(training[name])
