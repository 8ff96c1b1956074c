from hypothesis import given
from hypothesis import strategies as st

from router_model.schema.request import Turn
from training.data.rows import Row
from training.data.splits import ENOUGH_HELD_OUT, cross_fit, split


def rows(count, agent="a", **fields):
    return [Row((Turn(f"{agent} request {n}"),), agent, **fields) for n in range(count)]


@given(st.integers(50, 300))
def test_a_row_keeps_its_side_as_the_logs_grow(count):
    before, after = split(rows(count), 0), split(rows(count + 200), 0)
    assert before.held_out == after.held_out[: len(before.held_out)]
    assert before.training == after.training[: len(before.training)]


def test_a_small_agent_is_never_held_out():
    log = rows(100) + rows(4, "small")
    assert {row.agent for fold in range(5) for row in split(log, fold).held_out} == {"a"}


def test_sessions_stay_whole_and_a_trained_text_is_not_scored():
    texts = [(f"s{n}", text) for n in range(60) for text in (f"ask {n}", "Thanks")]
    found = split([Row((Turn(text),), "a", session) for session, text in texts], 0)
    assert not {row.session_id for row in found.training} & {
        row.session_id for row in found.held_out
    }
    assert len(found.scored) == len(found.held_out) // 2 > 0


def test_few_rows_are_cross_fitted():
    assert sum(len(found.scored) for found in cross_fit(rows(40))) == 40
    assert len(cross_fit(rows(10 * ENOUGH_HELD_OUT))) == 1
