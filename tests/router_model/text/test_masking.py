import pytest
from hypothesis import given
from hypothesis import strategies as st

from router_model.text.masking import mask
from router_model.text.spreadsheet import as_text, as_written


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("打13812345678找我", "打<phone>找我"),
        ("打１３８１２３４５６７８", "打<phone>"),
        ("+86 138-1234-5678 or 010-65529988", "<phone> or <phone>"),
        ("call (415) 555-2671, or 555-2671.", "call <phone>, or <phone>."),
        ("发到li.wei+hr@mail.example.cn吧", "发到<email>吧"),
        ("身份证11010519491231002X过期", "身份证<id>过期"),
        ("SSN 078-05-1120, passport E12345678", "SSN <id>, passport <id>"),
        ("card 4111 1111 1111 1111", "card <id>"),
    ],
)
def test_private_numbers_are_masked(text, masked):
    assert mask(text) == masked


@pytest.mark.parametrize(
    "text", ["2026-03-01 10:30", "3/1/2026", "20260301", "2024-2025", "1500000 yuan", "12345678.90"]
)
def test_dates_and_amounts_are_not(text):
    assert mask(text) == text


@given(st.text("'=+-@ \ta"))
def test_a_cell_is_no_formula_and_comes_back_whole(text):
    assert not as_text(text).lstrip().startswith(("=", "+", "-", "@"))
    assert as_written(as_text(text)) == text
