from router_model.schema.identity import (
    correction_key,
    find_correction,
    fingerprint,
    near_duplicate_key,
    request_key,
)
from router_model.schema.request import Turn
from training.data.rows import Row
from training.data.splits import bucket_of

TURNS = (Turn("查一下 ＶＰＮ 發票"), Turn("Which?", by_user=False), Turn("No.  42, please!"))


def test_every_key_is_the_one_that_earlier_releases_stored():
    assert request_key(TURNS) == "7012829652a10010"
    assert near_duplicate_key(TURNS) == "aea6290317f01695"
    assert (
        correction_key(TURNS[::2]) == "7447694340e34f9d"
    )  # Formats 2 and 3 left out the assistant.
    assert fingerprint(TURNS) == 4037830331985854472
    assert bucket_of(Row(TURNS, "a")) == 807416769964677874


def test_a_correction_of_the_masked_text_finds_the_live_request():
    key = correction_key([Turn("call <phone>")])
    assert find_correction([Turn("Call 138-1234-5678")], {key}) == key
    assert find_correction([Turn("call me")], {key}) is None


def test_a_correction_belongs_to_its_request_in_its_context():
    def offered(offer, opening="I need a hand"):
        return [
            Turn(opening),
            *[Turn("Go on?", by_user=False), Turn("yes")] * 2,
            Turn(offer, by_user=False),
            Turn("yes"),
        ]

    keys = {correction_key(offered("Book the room?"))}
    assert find_correction(offered("Book the room?"), keys)
    assert not find_correction(offered("File the claim?"), keys)
    assert not find_correction(offered("Book the room?", opening="Plan the offsite"), keys)
    assert not find_correction([Turn("yes")], keys)
