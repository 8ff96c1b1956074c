from dataclasses import replace

import numpy as np
import pytest

from router_model.bundle.contents import Goal
from router_model.bundle.reader import read_bundle
from tests.support.judging import by_topic, pinned, rows, simulated, with_rules
from training.evaluate.outcomes import outcomes_of
from training.report.advice import advice_for, weak_agents

TEST = rows(30, seed=11)


@pytest.fixture(scope="module")
def model(fixed_model):
    return by_topic(read_bundle(fixed_model))


def advised(bundle, given, **goal):
    found = advice_for(list(outcomes_of(bundle, given)), Goal(**goal))
    assert all(advice.rows for advice in found)
    return {advice.kind: advice for advice in found}


def test_one_wrong_row_bears_out_nothing_however_often_it_is_logged(model):
    assert advised(model, [*[replace(TEST[0], agent="travel")] * 9, *TEST[1:]]) == {}


def test_a_weak_agent_is_named_with_its_rows_and_a_typo_is_not(model):
    missed = [replace(row, agent="travel") for row in TEST[:8]]
    (advice,) = advised(model, missed + TEST[8:]).values()
    assert (advice.subject, [one.row for one in advice.rows]) == ("travel", missed)
    assert '8 are taken for "billing"' in advice.finding
    mistyped = [replace(row, agent="billnig") for row in TEST[:8]]
    assert "weak_agent" not in advised(model, mistyped + TEST[8:])


def test_of_nine_equally_good_agents_one_is_blamed_in_at_most_a_twentieth_of_reports(model):
    rng, labels = np.random.default_rng(0), np.arange(9 * 25) % 9
    right, wrong = (
        list(outcomes_of(*simulated(model, (labels + off) % 9, [0.9] * len(labels), labels)))
        for off in (0, 1)
    )

    def blamed(chance_of_a_miss):
        outcomes = np.where(rng.random(len(labels)) < chance_of_a_miss, wrong, right)
        return [one.subject for one in weak_agents(outcomes)]

    assert np.mean([bool(blamed(0.1)) for _ in range(200)]) <= 0.05
    assert np.mean([blamed(0.1 + 0.4 * (labels == 4)) == ["agent 4"] for _ in range(40)]) >= 0.8


def test_a_rule_is_blamed_only_if_it_harms_more_than_it_helps(model):
    ruled = with_rules(model, pinned("frost", "travel"), pinned("invoice", "billing"))
    frosty = [row for row in TEST if "frost" in row.text]
    advice = advised(ruled, TEST)["rule"]
    assert (advice.subject, [one.row for one in advice.rows]) == ("frost", frosty)
    needed = [replace(row, agent="travel") if row in frosty[::2] else row for row in TEST]
    assert "rule" not in advised(ruled, needed)


def test_a_threshold_is_lowered_only_as_far_as_the_rows_can_show(model):
    strict = model.overridden(None, 1.0)
    advice = advised(strict, TEST)["threshold"]
    assert (float(advice.subject) >= 0.5, len(advice.rows) > 80) == (True, True)
    assert "threshold" not in advised(strict, TEST, precision=0.95)


def test_a_threshold_is_raised_for_a_cost_or_a_precision(model):
    ranked = [one.row for one in sorted(outcomes_of(model, TEST), key=lambda one: one.confidence)]
    off_topic = [replace(row, agent="out_of_scope") for row in ranked[:15]]
    found = advised(model, off_topic + ranked[15:], precision=0.9)
    assert float(found["precision"].subject) > model.policy.threshold
    assert {one.row.key for one in found["precision"].rows} <= {row.key for row in off_topic}
    assert len(found["out_of_scope"].rows) == 15
    assert "threshold" in advised(model, off_topic + ranked[15:], misroute_cost=10_000)
