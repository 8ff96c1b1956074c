import html
import re
from dataclasses import replace
from datetime import UTC, datetime
from types import SimpleNamespace

import numpy as np
import pytest

from router_model.agents.examples import example_of
from router_model.bundle.contents import Goal
from router_model.bundle.reader import read_bundle
from router_model.schema.request import Turn
from tests.support.judging import (
    FixedScores,
    by_topic,
    new_rows,
    pinned,
    rows,
    simulated,
    with_rules,
)
from training.data.rows import Row
from training.evaluate.criteria import Criteria
from training.evaluate.evaluation import evaluate, evaluate_held_out
from training.evaluate.gate import gate_on
from training.evaluate.metrics import by_agent, coverage_curve
from training.evaluate.outcomes import wrong_rows
from training.report.overlap import overlap_warnings
from training.report.page import Report

TEST = new_rows(12, seed=11)


@pytest.fixture(scope="module")
def model(fixed_model):
    return by_topic(read_bundle(fixed_model))


def report_on(bundle, given):
    evaluation = evaluate(bundle, given, Criteria())
    return Report(
        bundle, evaluation, Goal(), gate_on(None, bundle, evaluation.outcomes, Criteria())
    )


def words_of(report):
    return html.unescape(re.sub(r"<[^>]+>", "", report.page))


def test_every_row_that_ends_wrong_is_listed_with_its_cause_place_and_turns(model):
    turns = (Turn("hotel flight taxi"), Turn("Where to?", by_user=False), Turn("zeppelin"))
    off_topic = Row(turns, "out_of_scope", place="chat.jsonl, line 7")
    bundle = with_rules(model, pinned("zeppelin", "billing")).overridden(None, 1.0)
    report = report_on(bundle, [*TEST, off_topic])
    first, *others = wrong_rows(report.evaluation.outcomes)
    assert (len(others), report.metrics["decision_accuracy"]) == (len(TEST), 0)
    assert first["why"].startswith('the pinned rule "zeppelin" decided')
    assert others[0]["why"].startswith("it fell back: the first candidate was right")
    listed = words_of(report).partition("Rows that end wrong: 37")[2]
    for shown in ("assistant: Where to?", *(row.place for row in (*TEST, off_topic))):
        assert shown in listed


def test_training_rows_are_left_out_or_flagged(model):
    learned = rows(120, seed=0)[::9]
    mixed = report_on(model, learned + TEST)
    assert len(mixed.evaluation.outcomes) + mixed.evaluation.left_out["trained_on"] == 76
    assert not {one.row.key for one in mixed.evaluation.outcomes} & {row.key for row in learned}
    assert "that a model was trained or calibrated on" in words_of(mixed)
    flattered = report_on(model, learned)
    assert (flattered.to_dict()["measured_on"], flattered.verdict) == ("trained_on", None)
    assert "the figures flatter it" in words_of(flattered)


def test_only_rows_that_promote_would_take_get_a_verdict(model):
    report = report_on(model, TEST)
    assert "it passes the gate" in words_of(report)
    held_out = replace(report, evaluation=replace(report.evaluation, measured_on="held_out"))
    assert "passes the gate" not in words_of(held_out)


def test_a_mistyped_label_is_named_and_no_mix_up_is_dropped(model):
    odd = [replace(row, agent=f"agent {number}") for number, row in enumerate(TEST[:20])]
    words = words_of(report_on(model, [*odd, *[replace(TEST[0], agent="billnig")] * 6]))
    assert '"billnig", so its first candidate is wrong for 6 rows. Did you mean "billing"?' in words
    assert "6 more pairs" in words
    assert "Label about" not in words


def test_the_curve_agrees_with_the_figures_where_rules_are_pinned(model):
    report = report_on(with_rules(model, pinned("my", "travel")), TEST)
    ((_, *point),) = coverage_curve(report.evaluation.outcomes, [model.policy.threshold])
    metrics = report.metrics
    assert point == [metrics["coverage"], metrics["routed_precision"]]
    assert metrics["coverage"] < 1
    all_pinned = [row for row in TEST if "my" in row.text.split()]
    assert report_on(report.bundle, all_pinned).page.count("viewBox") == 3


def test_a_confidence_that_has_met_no_traffic_says_so(model):
    assert "has met no real traffic yet" in words_of(report_on(model, TEST))


def test_a_page_needs_no_rows_in_scope_and_no_rows_at_all(model):
    assert "Rows that end wrong: 0" in words_of(
        report_on(model, [Row((Turn("?"),), "out_of_scope")])
    )
    empty = evaluate_held_out(model, [])
    report = Report(model, empty, Goal(), gate_on(model, model, empty.outcomes, Criteria()))
    assert "No row could be held out" in words_of(report)
    assert (report.to_dict()["rows"], report.to_dict()["passed"]) == (0, None)


def test_the_agent_that_takes_off_topic_rows_pays_for_them(model):
    report = report_on(
        *simulated(model, [0, 1, 0, 0, 2, 1], [0.9] * 5 + [0.1], [0, 1, -1, -1, -1, -1])
    )
    agents = {one.agent: one for one in by_agent(report.evaluation.outcomes)}
    found = [
        (agents[f"agent {n}"].precision, agents[f"agent {n}"].out_of_scope_taken) for n in range(3)
    ]
    assert found == [(1 / 3, 2), (1, 0), (0, 1)]
    assert "out_of_scopeagent 02" in words_of(report)
    assert "out_of_scope → agent 0" in report.plots["confusion_matrix"]


def test_private_numbers_are_masked_and_a_long_request_can_be_read_whole(model):
    story = "it began long ago. " * 100
    turns = (Turn("I am anna@example.com"), Turn(f"{story}call 13812345678 on the invoice {story}"))
    row = Row(turns, "travel")
    evaluation = evaluate(model, [row, *TEST], Criteria())
    gate = gate_on(None, model, evaluation.outcomes, Criteria(must_pass=[Row(turns[:1], "travel")]))
    report = Report(model, evaluation, Goal(), gate, ['"ring 13812345678" could go to either'])
    for text in (words_of(report), str(wrong_rows(evaluation.outcomes))):
        assert not re.search("anna@|138123", text)
        assert f"{story}call <phone> on the invoice {story}" in text


def test_a_warning_of_overlap_shows_no_part_of_a_private_number():
    texts = [f"{'x' * length} 13812345678" for length in (62, 72)]
    exemplars = [example_of(text, agent, "log") for agent, text in enumerate(texts)]
    alike = np.full((2, 4), 0.5, np.float32)
    head = SimpleNamespace(exemplars=alike, exemplar_agents=np.arange(2), centroids=alike)
    (warning,) = overlap_warnings(["a", "b"], [], head, exemplars)
    assert "<phone>" in warning
    assert "138" not in warning


def test_each_value_of_a_context_field_gets_its_own_accuracy(model):
    """The model is right only if it is told of the bank."""
    scores = FixedScores(
        lambda text, context: [1, 0, 0] if ("org.tenant", "bank") in context else [0, 1, 0],
        "org.tenant",
    )
    bundle = replace(model, model=scores)
    contexts = [{"org": {"tenant": name}} for name in ("Bank", "bank", "<b>insurer")] + [None]
    given = [Row((Turn("my balance"),), "billing", context=context) for context in contexts]
    report = report_on(bundle, given)
    found = report.to_dict()["by_context"]["org.tenant"]
    figures = {value: (own["rows"], own["accuracy"]) for value, own in found.items()}
    assert figures == {"bank": (2, 1), "<b>insurer": (1, 0), "": (1, 0)}
    assert "bank2100.0%" in words_of(report).partition("By org.tenant")[2]
    assert "<b>insurer" not in report.page


def test_rows_that_name_the_incumbent_answer_whether_to_switch(model):
    assert report_on(model, TEST).to_dict()["switch"] is None
    given = [replace(row, incumbent=row.agent) for row in new_rows(30, seed=11)]
    given[:9] = [replace(row, incumbent="travel") for row in given[:9]]
    given.append(Row((Turn("qwv"),), "out_of_scope", incumbent="general"))  # the default agent
    corrected = replace(given[0], turns=(Turn("tax tax"),), feedback_at=datetime.now(UTC))
    report = report_on(model, [*given, corrected])
    switch = report.to_dict()["switch"]
    assert (switch["agreement"], switch["router_right"]) == (pytest.approx(82 / 91), 9)
    assert switch["alone"]["difference"] == pytest.approx(9 / 91)
    assert 0 < switch["alone"]["interval"][0] < 9 / 91 < switch["alone"]["interval"][1]
    assert "the router is right on 9, and the incumbent on 0" in words_of(report)
    guessed = [replace(row, agent=row.incumbent, by_model=True) for row in given]
    words = words_of(report_on(model, guessed))
    assert "To learn who is right" in words
    assert "accuracy" not in words.partition("Figures")[2]
