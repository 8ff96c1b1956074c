"""From the graph's logits to candidates. The logits are scripted, word by word."""

import numpy as np
import pytest

from router_model.model.tagger import Tagger, key_of

LOGITS = {"book": 5, "room": 5, "pay": 5, "tax": 5, "a": -1, "hello": -6, "maybe": -1, "and": 5}


class Scripted:
    def __init__(self):
        self.names = ["", *sorted(LOGITS, key=key_of)]

    def run(self, rows):
        names = [self.names[row] for row in rows[0, ::2]]
        return np.array([[LOGITS.get(name, -5), 1 if name == "and" else -9, 0] for name in names])


def tag(text):
    return Tagger(Scripted(), np.array(sorted(map(key_of, LOGITS)), np.uint32)).tag(text)


@pytest.mark.parametrize(
    ("message", "ask"),
    [
        ("Book a room?", "Book a room?"),
        ("Hello! Book a room. Hello", "Book a room"),
        ("hello hello book a room", "book a room"),
        ("<task>book a room</task>", "book a room"),
        ("<text><![CDATA[book a room]]></text>", "book a room"),
        ("book a room https://example.com/pay/tax", "book a room"),
        ("ＨＥＬＬＯ，ＢＯＯＫ　ＲＯＯＭ", "ＢＯＯＫ　ＲＯＯＭ"),
    ],
)
def test_the_ask_is_cut_from_the_message_as_it_was_written(message, ask):
    assert tag(message).candidates[0].text == ask


def test_a_doubtful_clause_gives_further_candidates():
    tagged = tag("maybe. book a room. hello. pay tax. hello")
    texts = [ask.text for ask in tagged.candidates]
    assert texts[0] == "pay tax"
    assert {"book a room\npay tax", "book a room"} < set(texts)
    assert not any(text.endswith("hello") for text in texts)
    assert tagged.no_ask < 0.01


def test_a_message_that_asks_nothing():
    assert tag("hello, hello").no_ask > 0.99
    assert not tag("<system-reminder>book a room</system-reminder>").candidates


def test_a_joiner_parts_two_asks():
    [ask] = tag(message := "book a room and pay tax").candidates
    assert [message[start:end] for start, end, _ in ask.pieces()] == ["book a room", "pay tax"]


@pytest.mark.parametrize("start", ["", "book room "])
def test_an_ask_never_holds_what_was_skimmed_over(start):
    candidates = tag(start + "😀!" * 100_000).candidates
    assert 0 < max(len(ask.text) for ask in candidates) < 1000
