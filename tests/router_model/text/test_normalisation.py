import time
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from router_model.text import normalisation
from router_model.text.normalisation import fold_width, normalise

# Letters with marks, Korean in pieces, half-width kana, ligatures, and every kind of space.
AWKWARD = "aE\u0301\u0316é й\u1112\u1161\u11abㄱㅏｶﾞ發票，Ａﬁ㍿ßΣ¨=\u0338\n\u3000\u200b\0😀"


@given(st.text(AWKWARD, max_size=24), st.integers(0, 24))
def test_a_text_is_folded_the_same_wherever_it_is_cut(text, offset):
    def plainly(text):
        return unicodedata.normalize("NFKC", text).replace("\u200b", "").replace("\0", "")

    for length in (32 * 64, normalisation._SLICE):
        padded = "x" * (length - offset) + text
        assert fold_width(padded) == plainly(padded)
        simplified = plainly(padded).casefold().replace("發", "发")
        assert normalise(padded) == " ".join(simplified.split())


def test_white_space_is_folded_across_slices():
    gap = " \n" * normalisation._SLICE
    assert normalise(f"{gap}Invoice{gap}發票{gap}") == "invoice 发票"
    assert normalise(gap) == ""


def test_marks_are_composed_only_at_the_ends_of_a_huge_text_and_widths_everywhere():
    word, gap = "Ｃafe\u0301", "x" * 400_000
    assert normalise(gap.join([word] * 3)).split(gap) == ["café", "cafe\u0301", "café"]


def test_a_ligature_is_spelt_out_but_a_flood_of_them_does_not_grow():
    assert normalise("محمد \ufdfa") == "محمد صلى الله عليه وسلم"
    for count in (100, 4000, 100_000):
        assert len(normalise("\ufdfa" * count)) <= 1.5 * count + 512


@pytest.mark.parametrize("piece", ["\u0301\u0316", "\u0f73", "\uff9e\u0301"])
def test_time_is_linear_in_a_run_of_marks(piece):
    def seconds(count):
        text, start = piece * count, time.process_time()
        normalise(text)
        return time.process_time() - start

    assert seconds(40_000) < 40 * max(seconds(4000), 0.002)
