"""From feedback to a new champion in service, and back, by the commands that a user runs."""

import json
import random
import shutil
from dataclasses import replace
from datetime import UTC, datetime

import httpx
import pytest

from router_model import InputError, Router
from router_model.bundle.contents import Goal
from router_model.bundle.reader import read_bundle
from router_model.intervals import paired_difference, wilson
from router_model.schema.request import Turn
from tests.support import tiny
from tests.support.processes import eventually, run, service
from training.data.corrections import default_as_out_of_scope
from training.data.inputs import TrainingData
from training.data.rows import Row, read_log
from training.evaluate.audit import audit
from training.evaluate.gate import run_gate
from training.evaluate.terms import Terms
from training.options import Options
from training.pipeline.train import train
from training.progress import Progress

ROWS = [Row((Turn(line["text"]),), line["agent"]) for line in tiny.rows(120)]
NEW_ROWS = [Row((Turn(line["text"]),), line["agent"]) for line in tiny.rows(30, seed=11)]


def test_the_weekly_loop(tiny_encoder, tiny_model, tmp_path):
    folder = tmp_path
    tiny.write_rows(folder / "logs.jsonl", tiny.rows(300) + tiny.rows(1, seed=2) * 20)
    tiny.write_rows(folder / "test.jsonl", tiny.rows(30, seed=11))
    shutil.copytree(tiny_model, folder / "first")
    assert "no earlier champion" in run("rollback", cwd=folder, status=2).stderr
    goal = ("--target-precision", "0.9", "--misroute-cost", "3")
    promoted = run("promote", "first", "--logs", "test.jsonl", *goal, cwd=folder)
    assert "Version 1 is" in promoted.stdout

    store = {"MLFLOW_TRACKING_URI": f"sqlite:///{folder / 'mlflow.db'}"}
    options = ("--store", folder / "store.db", "--mask", "--workers", "2")
    with service("models:/reach-router@champion", *options, **store) as started:

        def ask(text):
            return httpx.post(f"{started.url}/route", json={"text": text}, timeout=60).json()

        def settles_on(version):
            eventually(lambda: {ask("x")["model_version"] for _ in range(10)} == {version}, 30)

        first = ask("x")["model_version"]
        corrections = {
            tiny.rows(1, seed=2)[0]["text"]: "travel",  # twenty older rows say billing
            "invoice refund payment 13812345678": "天气",
            "hotel flight taxi": "out_of_scope",
        }
        for text, agent in corrections.items():
            feedback = {"decision_id": ask(text)["decision_id"], "agent": agent}
            httpx.post(f"{started.url}/feedback", json=feedback, timeout=60).raise_for_status()
        labels = run("export", "--store", "store.db", cwd=folder).stdout
        (folder / "labels.jsonl").write_text(labels, encoding="utf-8")

        sources = "--logs labels.jsonl --logs logs.jsonl --test test.jsonl --report report.html"
        done = run(
            "train", *sources.split(), "--out", "second", "--encoder", tiny_encoder, cwd=folder
        )
        assert "Left out 20 rows" in done.stderr
        assert "has a precision target of 90% and a misroute cost of 3" in done.stderr
        inheriting = read_bundle(folder / "second")
        assert (inheriting.goal, inheriting.policy.threshold >= 2 / 3) == (Goal(0.9, 3), True)
        report = (folder / "report.html").read_text(encoding="utf-8")
        assert (
            report.index("about as good")
            < report.index(f"the champion, {first}")
            < report.index("By language")
        )

        compared = run(
            "compare",
            "models:/reach-router@champion",
            "second",
            "--logs",
            "test.jsonl",
            "logs.jsonl",
            "--json",
            cwd=folder,
        )
        found = json.loads(compared.stdout)
        low, high = found["figures"]["accuracy"]["interval"]
        assert (found["passed"], found["rows"] <= 90, low < 0 < high) == (True, True, True)

        assert found["goal"] == {"precision": 0.9, "misroute_cost": 3}

        tiny.write_rows(folder / "few.jsonl", tiny.rows(3, seed=11))
        tiny.write_rows(folder / "vital.jsonl", [{"text": "hotel flight taxi", "agent": "travel"}])
        options = ("--logs", "few.jsonl", "--must-pass", "vital.jsonl")
        refused = run("promote", *options, cwd=folder, status=1).stdout
        for cause in ('"hotel flight taxi" must go to travel', "needs 30", "Not promoted"):
            assert cause in refused
        assert "Version 2 is" in run("promote", "--logs", "test.jsonl", cwd=folder).stdout
        settles_on(Router.load(folder / "second").manifest.model_version)
        for text, agent in corrections.items():
            assert (ask(text)["agent"] or ask(text)["reason"]) == agent
        assert ask("invoice refund payment")["agent"] == "billing"

        run("rollback", cwd=folder)
        settles_on(first)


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
    assert any("accuracy falls" in objection for objection in verdict.objections)
    assert len(verdict.comparison.worse_agents) == 3
    assert verdict.comparison.changes[0].effect == "worse"
    assert "guessing" in run_gate(None, shuffled, NEW_ROWS, Progress()).objections[0]


def test_the_gate_refuses_a_lost_agent_that_no_test_row_shows(trained, tiny_model):
    old, new = read_bundle(tiny_model), trained([row for row in ROWS if row.agent != "天气"])
    rows = [row for row in NEW_ROWS if row.agent != "天气"]
    (objection,) = run_gate(old, new, rows, Progress()).objections
    assert 'lost the agent "天气"' in objection
    assert run_gate(old, new, NEW_ROWS, Progress(), Terms(retired=["天气"])).passed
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


@pytest.mark.parametrize("later", ["2026-03-02T00:00:00Z", "2026/3/2 8:05", "2026年3月2日"])
def test_the_time_of_feedback_as_spreadsheets_spell_it(tmp_path, later):
    (file := tmp_path / "a.csv").write_text(f"text,agent,feedback_at\na,x,{later}\n", "utf-8")
    assert str(read_log([file], print).rows[0].feedback_at.date()) == "2026-03-02"
    file.write_text("text,agent,feedback_at\na,x,3/2/2026\n")
    with pytest.raises(InputError, match="year first"):
        read_log([file], print)
