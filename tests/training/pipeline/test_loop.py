"""The gate and the audit, on models that are trained for the purpose."""

import random
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from router_model import InputError
from router_model.bundle.reader import read_bundle
from router_model.intervals import paired_difference, wilson
from router_model.schema.request import Turn
from tests.support import tiny
from training.data.corrections import default_as_out_of_scope
from training.data.inputs import TrainingData
from training.data.rows import Row, read_log
from training.evaluate.audit import audit
from training.evaluate.criteria import Criteria
from training.evaluate.gate import run_gate
from training.options import Options
from training.pipeline.train import train
from training.progress import Progress

ROWS = [Row((Turn(line["text"]),), line["agent"]) for line in tiny.rows(120)]
NEW_ROWS = [Row((Turn(line["text"]),), line["agent"]) for line in tiny.rows(30, seed=11)]


@pytest.fixture
def trained(tiny_encoder, tmp_path):
    def bundle(rows):
        data = TrainingData(rows[::2], validation=rows[1::2])
        return train(
            data,
            Options(encoder=str(tiny_encoder), fast_path=False),
            tmp_path / "m",
            Progress(),
        ).bundle

    return bundle


def test_the_gate_refuses_shuffled_labels_with_or_without_a_champion(trained, tiny_model):
    agents = random.Random(0).sample([row.agent for row in ROWS], len(ROWS))
    shuffled = trained([replace(row, agent=agent) for row, agent in zip(ROWS, agents, strict=True)])
    verdict = run_gate(read_bundle(tiny_model), shuffled, NEW_ROWS, Progress())
    assert any("accuracy falls" in objection for objection in verdict.failed_checks)
    assert len(verdict.comparison.worse_agents) == 3
    assert verdict.comparison.changes[0].effect == "worse"
    assert "guessing" in run_gate(None, shuffled, NEW_ROWS, Progress()).failed_checks[0]


def test_the_gate_refuses_a_lost_agent_that_no_test_row_shows(trained, tiny_model):
    old, new = read_bundle(tiny_model), trained([row for row in ROWS if row.agent != "天气"])
    rows = [row for row in NEW_ROWS if row.agent != "天气"]
    (objection,) = run_gate(old, new, rows, Progress()).failed_checks
    assert 'lost the agent "天气"' in objection
    assert run_gate(old, new, NEW_ROWS, Progress(), Criteria(retired=["天气"])).passed
    with pytest.raises(InputError, match="No row is new"):
        run_gate(old, new, ROWS, Progress())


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
