import re
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from router_model.schema.identity import (
    STORED_CHARACTERS,
    clipped,
    correction_key,
    find_correction,
    fingerprint,
    near_duplicate_key,
    request_key,
    stored_turns,
)
from router_model.schema.request import Turn
from training.data.labels import corrections_of, without_superseded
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


@pytest.mark.parametrize("side", [2000, 50_000])
@pytest.mark.parametrize("masked", [False, True])
def test_requests_that_differ_only_in_the_middle_are_different(side, masked):
    def wrapped(ask):
        return [Turn(f"call 138-1234-5678 {'x ' * side}{ask}{' y' * side}")]

    stored = stored_turns(wrapped("book a flight"), masked=masked)
    keys = {correction_key(stored)}
    assert find_correction(wrapped("book a flight"), keys)
    assert not find_correction(wrapped("pay my invoice"), keys)
    assert len(stored[0].text) <= STORED_CHARACTERS
    assert ("book a flight" in stored[0].text) == (side == 2000)


def test_the_key_that_a_release_gave_a_long_request_still_finds_it():
    text = "start " * 500 + "book a flight" + " end" * 800
    released = request_key([Turn(f"{text[:2000]}\n{text[-1999:]}")])
    assert find_correction([Turn(text, attachments=("a.pdf",))], {released}) == released


def test_an_address_across_the_cut_is_masked():
    for shift in range(24):
        text = " " * shift + "annabel@example.com, " * 1000
        assert not {"@", "b", "x"} & set(re.sub(r"\[….*…]", "", clipped(text, masked=True)))


def test_a_correction_belongs_to_the_context_values_and_the_attachments():
    turns, bank = [Turn("my balance")], (("tenant", "bank"),)
    keys = {correction_key(turns, context=bank)}
    assert find_correction(turns, keys, context=bank)
    assert not find_correction(turns, keys, context=(("tenant", "insurer"),))
    assert not find_correction(turns, keys)
    keys = {correction_key([Turn("see this", attachments=("invoice.pdf",))])}
    assert not find_correction([Turn("see this", attachments=("ticket.pdf",))], keys)


def test_corrections_that_differ_by_an_unread_field_cancel_out():
    rows = [
        Row((Turn("my balance"),), agent, context={"tenant": agent}, feedback_at=datetime.now(UTC))
        for agent in ("bank", "insurer")
    ]
    assert corrections_of(rows, ["bank", "insurer"]) == {}
    assert without_superseded(rows) == rows
    read = [replace(row, context_values=(("tenant", row.agent),)) for row in rows]
    assert sorted(corrections_of(read, ["bank", "insurer"]).values()) == [0, 1]
