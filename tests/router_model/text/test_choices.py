import pytest

from router_model.text.choices import affirmed, offer_in, overlaps, place_in


@pytest.mark.parametrize(
    "turn",
    [
        "Pick one:\n1. Rain\n2. Snow\nWhich is it?",
        "1) rain 2) snow",
        "**1.** rain\n   - heavy\n   - light\n**2.** snow",
        "Done:\n1. x\n2. y\n3. z\nNext:\n(1) rain\n(2) snow",
        "请选择：①rain；②snow",
        "１．rain\n２．snow",
        "一、rain\n二、snow",
        "A. rain\nB. snow",
        "1️⃣ rain\n2️⃣ snow",
        "- rain\n  - heavy\n- snow",
        "• rain\r\n• snow",
        "I see. Rain, or snow?",
        "rain还是snow？",
    ],
)
def test_the_items_of_an_offer(turn):
    assert offer_in(turn).items == ["rain", "snow"]


@pytest.mark.parametrize(
    "turn", ["", "It costs 1.5, then 2.5.", "- only one", "Rain or snow fell."]
)
def test_a_turn_that_offers_nothing(turn):
    assert offer_in(turn).items == []


def test_commas_part_the_alternatives_only_where_their_number_is_known():
    assert offer_in("Well, is it rain, snow or wind?", 3).items == ["is it rain", "snow", "wind"]


@pytest.mark.parametrize(
    ("replies", "index"),
    [
        ("1|One.|number one|a)|选A|the former|第一项|首个|not 2, 1", 0),
        ("２|②|2nd|b please|the second one|二号|第二種|中间的|not the last; the middle", 1),
        ("3 thanks|three|the very last|最后一条|第3个吧", 2),
        ("4|0|12|1.5|2:30|1 and 2|not 2|2 laptops|first quarter|last week|第一季度|3天", None),
        ("that one|no one|wait a second|one second|a laptop|I do|等一下|哪一个", None),
    ],
)
def test_a_place_among_three(replies, index):
    found = {reply: place_in(affirmed(reply), 3) for reply in replies.split("|")}
    assert found == dict.fromkeys(found, index)


def test_to_refuse_one_of_two_picks_the_other():
    assert place_in(affirmed("Not the first"), 2) == 1


def test_words_count_for_the_wording_that_has_most_of_them():
    wordings = ["send an invoice", "send a parcel", "查快递"]
    assert overlaps("the invoicing one", wordings) == [1, 0, 0]
    assert overlaps("快递那个", wordings) == [0, 0, 1]
    assert overlaps("lost parcels", wordings) == [0, 0.5, 0]
    assert overlaps("send", wordings) == overlaps("not the parcel", wordings) == [0, 0, 0]
