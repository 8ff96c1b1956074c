import random
import re

import pytest

from training.augment.composer import IN_A_MESSAGE, Composer
from training.augment.surroundings import KINDS, turns_of_kind
from training.augment.templates import phrases_in

OTHERS = ["reset my mail password", "帮我重置邮箱的密码"]
each_request = pytest.mark.parametrize(
    "request_text", ["fly {me} | to Oslo", "订一张去奥斯陆的机票"]
)


@each_request
@pytest.mark.parametrize("side", ["training", "held_out"])
def test_the_ask_and_only_the_ask_is_marked(request_text, side):
    composer = Composer(OTHERS, side, random.Random(0))
    for kind in [*IN_A_MESSAGE, None] * 150:
        scene = composer.surrounded(request_text, kind)
        assert [piece.text for piece in scene.pieces if piece.role == "ask"] == [request_text]
        assert not re.search(r"\{[a-z_]+\??\}|</>", scene.text.replace(request_text, ""))


@each_request
@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_holds_the_request_and_ends_with_the_user(request_text, kind):
    turns = turns_of_kind(kind, request_text, Composer(OTHERS, "training", random.Random(0)))
    assert turns[-1].by_user
    assert any(request_text in turn.text for turn in turns)


@pytest.mark.parametrize("language", ["en", "zh"])
def test_held_out_wordings_are_not_trained_on(language):
    training, held_out = (phrases_in(language, side) for side in ("training", "held_out"))
    for name in ("small_talk", "retraction", "hand_off", "sentence", "answer"):
        assert held_out[name]
        assert not set(held_out[name]) & set(training[name])
