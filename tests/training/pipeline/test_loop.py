"""Feedback, intervals and the audit."""

from dataclasses import replace
from datetime import UTC, datetime

import pytest

from router_model import InputError
from router_model.intervals import paired_difference, wilson
from router_model.schema.request import Turn
from tests.support import tiny
from training.data.labels import default_as_out_of_scope
from training.data.rows import Row, read_log
from training.evaluate.audit import audit
from training.progress import Progress

ROWS = [Row((Turn(line["text"]),), line["agent"]) for line in tiny.rows(120)]


def test_feedback_for_the_default_agent_does_not_make_it_a_candidate():
    logged = replace(ROWS[0], agent="general")
    given = replace(logged, feedback_at=datetime.now(UTC))
    assert [row.agent for row in default_as_out_of_scope([given, ROWS[1]], "general")] == [
        "out_of_scope",
        "billing",
    ]
    assert default_as_out_of_scope([given, logged], "general") == [given, logged]


def test_intervals_against_published_values():
    assert wilson(81 / 263, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)  # Newcombe 1998
    low, high = paired_difference(gained=30, lost=10, count=998)
    assert (low, high) == pytest.approx((0.02 - 0.01249, 0.02 + 0.01249), abs=1e-4)


def test_the_audit_finds_flipped_rows_even_when_they_repeat(tiny_encoder):
    flipped = [replace(row, agent="travel") for row in ROWS[:3]]
    ranked = audit([*flipped, *[flipped[0]] * 5, *ROWS[3:]], str(tiny_encoder), Progress())
    listed = [suspect for suspect in ranked if suspect.suspicion > 0]
    assert {(suspect.row, suspect.likely) for suspect in listed} == {
        (row, "billing") for row in flipped
    }


def test_the_audit_suspects_no_row_whose_tenant_explains_its_label(tiny_encoder):
    other = {"billing": "travel", "travel": "billing", "天气": "天气"}
    rows = [replace(row, context_values=(("tenant", "a"),)) for row in ROWS]
    rows += [Row(row.turns, other[row.agent], context_values=(("tenant", "b"),)) for row in ROWS]
    assert audit(rows, str(tiny_encoder), Progress())[0].suspicion < 0


@pytest.mark.parametrize("later", ["2026-03-02T00:00:00Z", "2026/3/2 8:05", "2026年3月2日"])
def test_the_time_of_feedback_as_spreadsheets_spell_it(tmp_path, later):
    (file := tmp_path / "a.csv").write_text(f"text,agent,feedback_at\na,x,{later}\n", "utf-8")
    assert str(read_log([file], print).rows[0].feedback_at.date()) == "2026-03-02"
    file.write_text("text,agent,feedback_at\na,x,3/2/2026\n")
    with pytest.raises(InputError, match="year first"):
        read_log([file], print)
