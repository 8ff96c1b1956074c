"""`calibrate`, on traffic in which many requests sound like an agent's and fit none."""

import json
from statistics import mean

import pytest

from router_model import Router
from router_model.bundle.contents import Goal
from router_model.bundle.reader import read_bundle
from router_model.errors import InputError
from tests.support import tiny
from tests.support.processes import ROOT, run
from training.data.rows import read_log
from training.data.splits import not_trained_on
from training.options import Options
from training.pipeline.recalibration import recalibrate
from training.progress import Progress


def traffic(seed):
    """Two rows in five are out of scope, and nothing in their words says so."""
    rows = tiny.rows(50, seed)
    return [row | {"agent": "out_of_scope"} if at % 5 < 2 else row for at, row in enumerate(rows)]


class Heard(Progress):
    def __init__(self):
        self.lines = []

    def info(self, message):
        self.lines.append(message)

    warn = info


@pytest.fixture
def calibrated(tmp_path):
    def calibrate(model, lines, **options):
        rows, heard = read_log([tiny.write_rows(tmp_path / "s.jsonl", lines)], print).rows, Heard()
        out = tmp_path / "new"
        figures = recalibrate(model, read_bundle(model), rows, Options(**options), out, heard)
        return figures, " ".join(heard.lines), read_bundle(out), rows

    return calibrate


def test_the_confidence_becomes_true_of_other_rows_and_the_ranking_stays(fixed_model, tmp_path):
    sample = tiny.write_rows(tmp_path / "sample.jsonl", traffic(5))
    done = run("calibrate", fixed_model, "--logs", sample, "--out", "new", "--json", cwd=tmp_path)
    assert json.loads(done.stdout)["out_of_scope_share"] == pytest.approx(0.4, abs=0.02)
    before, after = (
        [router.route(row["text"]) for row in traffic(6)]
        for router in map(Router.load, (fixed_model, tmp_path / "new"))
    )
    assert mean(decision.confidence for decision in before) > 0.9
    assert mean(decision.confidence for decision in after) == pytest.approx(0.6, abs=0.05)
    assert before[0].model_version != after[0].model_version
    for old, new in zip(before, after, strict=True):
        assert [one.agent for one in old.candidates] == [one.agent for one in new.candidates]
        assert sum(one.confidence for one in new.candidates) <= 1


def test_only_rows_that_are_marked_as_random_count(fixed_model, calibrated):
    drawn = [row | {"sample": "random"} for row in tiny.rows(20, seed=7)]
    figures, said, *_ = calibrated(fixed_model, drawn + traffic(5))
    assert figures["out_of_scope_share"] == 0
    assert "Left out 150 rows outside the random sample" in said


def test_the_training_rows_are_refused(fixed_model, calibrated, tmp_path):
    with pytest.raises(InputError, match="needs 30 rows that the model was not trained on"):
        calibrated(fixed_model, tiny.rows(120))
    assert not (tmp_path / "new").exists()


def test_the_samples_rows_judge_no_more_but_calibrate_again(fixed_model, calibrated, tmp_path):
    first, _, bundle, rows = calibrated(fixed_model, traffic(5))
    assert not not_trained_on(rows, bundle)
    again, _, same, _ = calibrated(tmp_path / "new", traffic(5))
    assert again["confidence_before"] == first["confidence_after"]
    assert same.manifest.model_version == bundle.manifest.model_version


def test_a_goal_is_stored_and_inherited_until_it_is_dropped(fixed_model, calibrated, tmp_path):
    figures, said, *_ = calibrated(fixed_model, traffic(5), target_precision=0.9)
    assert "cannot support a precision of 90.0%" in said
    assert figures["coverage"] == 0
    figures, _, bundle, _ = calibrated(tmp_path / "new", tiny.rows(40, seed=8))
    assert (bundle.goal, figures["routed_precision"]) == (Goal(0.9), 1)
    figures, _, bundle, _ = calibrated(tmp_path / "new", traffic(5), target_precision=0)
    assert (bundle.goal, figures["threshold"]) == (Goal(), 0.5)


def test_an_unknown_label_is_named(fixed_model, calibrated):
    _, said, *_ = calibrated(fixed_model, [*traffic(5), {"text": "my visa", "agent": "travle"}])
    assert '"travle"' in said


def test_a_bundle_of_the_first_format_can_be_calibrated(calibrated):
    figures, *_ = calibrated(ROOT / "tests/released/tiny-bundle", traffic(5))
    assert figures["confidence_after"] == pytest.approx(figures["first_is_right"], abs=0.03)
