import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from router_model.text.skimming import skim, without_client_elements
from router_model.text.units import units_of

LOG = "\n".join(f"10:{n % 60:02} WARN pool[{n}] retry=3" for n in range(3000))


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("<system-reminder>invoice</system-reminder>\nbook a room", "book a room"),
        ('book a room<ide_selection file="a.py">x</ide_selection>', "book a room"),
        ("<timestamp>9:00</timestamp><task>book a room</task>", "<task>book a room</task>"),
        ("what is a <system-reminder> tag", "what is a <system-reminder> tag"),
        ("<environment_details><timestamp>9</timestamp>x</environment_details>", ""),
    ],
)
def test_known_clients_elements_are_left_out(text, left):
    assert without_client_elements(text) == left


@pytest.mark.parametrize(
    "shape",
    [
        "{ask}\n{paste}",
        "{paste}\n{ask}",
        "{paste}\n\n{ask}\n\n{paste}",
        "<docs>{paste}</docs>\n<query>{ask}</query>\n<state>{paste}</state>",
        "{paste}\n\n" * 9 + "{ask}" + "\n\n{paste}" * 9,
    ],
)
def test_an_ask_beside_long_pastes_is_read(shape):
    text = shape.format(ask="translate this", paste=LOG[:20_000])
    read = [text[start:end] for start, end in skim(text)]
    assert any("translate this" in piece for piece in read)
    assert sum(map(len, read)) <= 4000


@given(st.text("ab 订<>/@.\n-:1_", max_size=300))
def test_units_lie_in_order_inside_the_text(text):
    spans = [(unit.start, unit.end) for unit in units_of(text)]
    assert spans == sorted(spans)
    assert all(0 <= start < end <= len(text) for start, end in spans)


@pytest.mark.parametrize("piece", ["<system-reminder>", "<a ", "a.", "@a", "\n\n", "http://a/b/"])
def test_time_is_linear_in_hostile_text(piece):
    def seconds(count):
        text, start = piece * count, time.process_time()
        units_of(text)
        return time.process_time() - start

    assert seconds(200_000) < 40 * max(seconds(20_000), 0.005)


@pytest.mark.parametrize("piece", ["a\n\n", "</a>", "<timestamp>9</timestamp>", "<"])
def test_an_ask_after_a_flood_of_markup_is_read(piece):
    text = piece * 200_000 + "\n\ntranslate this"
    assert "translate this" in text[slice(*skim(text)[-1])]
