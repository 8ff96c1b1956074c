"""From the graph's logits to views. The logits are scripted, word by word."""

import numpy as np
import pytest

from router_model.model.tagger import Tagger, key_of

ASKS = {"book": 5, "room": 5, "pay": 5, "tax": 4, "a": -1, "hello": -6, "and": 5, "quoted": -6}


class Scripted:
    def __init__(self, logits):
        self.names, self.logits = ["", *sorted(ASKS, key=key_of)], logits

    def run(self, rows):
        return np.array(
            [
                [ASKS.get(name, -5), 1 if name == "and" else -9, 0, -5 if name == "quoted" else 5]
                for name in (self.names[row] for row in rows[0, ::2])
            ]
        )[:, : self.logits]


def tag(text, attached="", logits=4):
    keys = np.array(sorted(map(key_of, ASKS)), np.uint32)
    return Tagger(Scripted(logits), keys).tag(text, None, attached)


def texts(*arguments, **options):
    return [view.text for view in tag(*arguments, **options).views]


@pytest.mark.parametrize(
    ("message", "views"),
    [
        ("Book a room?", ["Book a room?"]),
        ("Hello! Book a room. Hello", ["Hello! Book a room. Hello", "Book a room"]),
        ("hello hello book a room", ["hello hello book a room", "book a room"]),
        ("<task>book a room</task>", ["book a room"]),
        ("<text><![CDATA[book a room]]></text>", ["book a room"]),
        (
            "ＨＥＬＬＯ，ＢＯＯＫ　ＲＯＯＭ",
            ["ＨＥＬＬＯ，ＢＯＯＫ　ＲＯＯＭ", "ＢＯＯＫ　ＲＯＯＭ"],
        ),
        ("Hello. Book a room.\n> quoted quoted", ["Hello. Book a room", "Book a room"]),
        ("quoted quoted. Book a room", ["Book a room"]),
    ],
)
def test_the_views_are_all_that_the_person_wrote_and_then_the_ask(message, views):
    assert texts(message) == views


def test_a_second_likely_ask_is_a_view_too():
    assert texts("book room. hello. pay tax")[1:] == ["book room", "pay tax"]


def test_a_message_with_words_is_never_read_as_empty():
    assert tag("hello, hello").no_ask > 0.99
    assert texts("hello, hello")[0] == "hello, hello"
    assert texts("quoted quoted") == ["quoted quoted"]
    assert texts("<system-reminder>book a room</system-reminder>") == []


def test_a_files_name_is_the_persons_own_but_no_ask():
    assert texts("book room", "tax form") == ["book room\ntax form", "book room"]
    assert texts("", "tax form") == ["tax form"]


def test_a_tagger_that_knows_only_asks_keeps_what_may_be_one():
    assert texts("hello. a. book room", logits=3) == ["a. book room", "book room"]


def test_a_joiner_parts_two_asks():
    pieces = tag("<timestamp>9:41</timestamp> book a room and pay tax").pieces()
    assert [one.message[one.start : one.end] for one in pieces] == ["book a room", "pay tax"]


@pytest.mark.parametrize("start", ["", "book room "])
@pytest.mark.parametrize("rest", ["😀!", "hello "])
def test_of_a_huge_message_only_the_ends_are_read(start, rest):
    assert 0 < max(map(len, texts(start + rest * 100_000))) <= 4001
