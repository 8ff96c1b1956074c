import html
import re
from dataclasses import replace

import pytest

from router_model.bundle.contents import Goal
from router_model.bundle.reader import read_bundle
from router_model.schema.request import Turn
from tests.support.judging import new_rows, pinned, rows, with_rules
from training.data.rows import Row
from training.evaluate.display import wrong_rows
from training.evaluate.evaluation import evaluate
from training.evaluate.gate import gate_on
from training.evaluate.metrics import coverage_curve
from training.evaluate.terms import Terms
from training.report.findings import Findings
from training.report.page import render

TEST = new_rows(12, seed=11)


@pytest.fixture(scope="module")
def model(tiny_model):
    return read_bundle(tiny_model)


def findings_on(bundle, given):
    evaluation = evaluate(bundle, given, Terms(), Goal())
    return Findings(bundle, evaluation, Goal(), gate_on(None, bundle, evaluation.outcomes, Terms()))


def words_of(findings):
    return html.unescape(re.sub(r"<[^>]+>", "", render(findings)))


def test_every_row_that_ends_wrong_is_listed_with_its_cause_place_and_turns(model):
    turns = (Turn("hotel flight taxi"), Turn("Where to?", by_user=False), Turn("zeppelin"))
    off_topic = Row(turns, "out_of_scope", place="chat.jsonl, line 7")
    bundle = with_rules(model, pinned("zeppelin", "billing")).overridden(None, 1.0)
    findings = findings_on(bundle, [*TEST, off_topic])
    first, *others = wrong_rows(findings.evaluation.outcomes)
    assert (len(others), findings.evaluation.metrics["decision_accuracy"]) == (len(TEST), 0)
    assert first["why"].startswith('the pinned rule "zeppelin" decided')
    assert others[0]["why"].startswith("it fell back: the first candidate was right")
    listed = words_of(findings).partition("Rows that end wrong: 37")[2]
    for shown in ("assistant: Where to?", *(row.place for row in (*TEST, off_topic))):
        assert shown in listed


def test_training_rows_are_left_out_or_flagged(model):
    learned = rows(120, seed=0)[::9]
    mixed = findings_on(model, learned + TEST)
    assert len(mixed.evaluation.outcomes) + mixed.evaluation.left_out["trained_on"] == 76
    assert not {one.row.key for one in mixed.evaluation.outcomes} & {row.key for row in learned}
    assert "that a model was trained or calibrated on" in words_of(mixed)
    flattered = findings_on(model, learned)
    assert (flattered.to_dict()["measured_on"], flattered.verdict) == ("trained_on", None)
    assert "the figures flatter it" in words_of(flattered)


def test_only_rows_that_promote_would_take_get_a_verdict(model):
    findings = findings_on(model, TEST)
    assert "it passes the gate" in words_of(findings)
    held_out = replace(findings, evaluation=replace(findings.evaluation, rows="held_out"))
    assert "passes the gate" not in words_of(held_out)


def test_a_mistyped_label_is_named_and_no_mix_up_is_dropped(model):
    odd = [replace(row, agent=f"agent {number}") for number, row in enumerate(TEST[:20])]
    words = words_of(findings_on(model, [*odd, *[replace(TEST[0], agent="billnig")] * 6]))
    assert '"billnig", so its first candidate is wrong for 6 rows. Did you mean "billing"?' in words
    assert "6 more pairs" in words
    assert "Label about" not in words


def test_the_curve_agrees_with_the_figures_where_rules_are_pinned(model):
    findings = findings_on(with_rules(model, pinned("my", "travel")), TEST)
    ((_, *point),) = coverage_curve(findings.evaluation.outcomes, [model.policy.threshold])
    metrics = findings.evaluation.metrics
    assert point == [metrics["coverage"], metrics["routed_precision"]]
    assert metrics["coverage"] < 1
    all_pinned = [row for row in TEST if "my" in row.text.split()]
    assert render(findings_on(findings.bundle, all_pinned)).count("viewBox") == 3


def test_a_confidence_that_has_met_no_traffic_says_so(model):
    assert "has met no real traffic yet" in words_of(findings_on(model, TEST))
    drawn = rows(12, seed=11, random_sample=True)
    assert "These rows are a random sample" in words_of(findings_on(model, drawn))
