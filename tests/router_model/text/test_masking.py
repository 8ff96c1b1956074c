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
        ("card 4111\u00a01111\u202f1111\u20091111！", "card <id>！"),
        ("212–555–0147, 212‑555‑0147; 212 — 555 — 0147", "<phone>, <phone>; <phone>"),
        ("電話：０１０－６５５２　９９８８，谢谢", "電話：<phone>，谢谢"),
        ("138\u200b1234\u200b5678 or 030/1234567 or ٠٥٠١٢٣٤٥٦٧", "<phone> or <phone> or <phone>"),
        ("护照Ｅ１２３４５６７８，078–05–1120", "护照<id>，<id>"),
        ("zoë@bücher.de, иван@почта.рф, jose\u0301@a.es", "<email>, <email>, <email>"),
        ("to 'pat.o’neil@example.ie'.", "to '<email>'."),
        ("邮箱：张伟@例子.中国，或ｗｅｉ＠ｑｑ。ｃｏｍ。OK", "邮箱：<email>，或<email>。OK"),
        ("x" * 70 + "@example.com", "<email>"),
    ],
)
def test_private_numbers_are_masked(text, masked):
    assert mask(text) == masked == mask(masked)


@pytest.mark.parametrize(
    "text",
    [
        "2026-03-01 10:30",
        "3/1/2026",
        "20260301",
        "2024-2025",
        "1500000 yuan",
        "12345678.90",
        "２０２６－０３－０１",
        "2024–2025",
        "谢谢@小王。明天见",
        "2 @ 3",
    ],
)
def test_dates_and_amounts_are_not(text):
    assert mask(text) == text


@given(st.text("'=+-@ \ta"))
def test_a_cell_is_no_formula_and_comes_back_whole(text):
    assert not as_text(text).lstrip().startswith(("=", "+", "-", "@"))
    assert as_written(as_text(text)) == text
