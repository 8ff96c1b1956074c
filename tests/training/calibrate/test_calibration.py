from dataclasses import replace

import numpy as np
import pytest

from router_model.model.calibration import Scores
from router_model.schema.request import Turn
from training.calibrate.confidence import PRIOR, calibrate
from training.calibrate.folds import HeldOutRow
from training.calibrate.threshold import WeightedSample, fit_threshold
from training.data.rows import Row
from training.evaluate.metrics import calibration_error, reliability


def scores_of(similarity):
    return Scores("", np.zeros(1), similarity, np.zeros(len(similarity)), 0.0, 1.0, True)


def world(seed, agents, count=2000):
    """Cases whose labels follow a far flatter softmax than the prior's, and off-topic scores."""
    rng, truth = np.random.default_rng(seed), replace(PRIOR, similarity_weight=5.0)
    cases = []
    for _ in range(count):
        similarity = rng.uniform(0, 0.4, agents)
        similarity[rng.integers(agents)] = rng.uniform(0.6, 0.95)
        seen = scores_of(similarity)
        label = rng.choice(agents, p=truth.given_in_scope(similarity, seen.lexical))
        cases.append(HeldOutRow(Row((Turn("x"),), "a"), int(label), lambda _, seen=seen: seen))
    return cases, [scores_of(rng.uniform(0, 0.4, agents)) for _ in range(200)]


def error(calibration, cases):
    probabilities = [(case.probabilities(calibration), case.agent) for case in cases]
    return calibration_error(
        reliability([(found.max(), found.argmax() == label) for found, label in probabilities])
    )


@pytest.mark.parametrize("agents", [2, 20])
def test_fitting_makes_the_confidence_true_on_new_rows(agents):
    fitted = calibrate(*world(0, agents), share=0.1)
    cases, off_topic = world(1, agents)
    assert error(fitted, cases) < min(0.05, error(PRIOR, cases))
    assert np.mean([fitted.probabilities(seen).max() < 0.5 for seen in off_topic]) > 0.95


def test_expecting_more_off_topic_traffic_lowers_the_confidence():
    middling = scores_of(np.array([0.5, 0.1, 0.1]))
    fitted = [calibrate(*world(0, 3, 200), share=share) for share in (0, 0.1, 0.5)]
    none, some, half = (calibration.probabilities(middling).max() for calibration in fitted)
    assert none > some > half


def test_a_precision_target_holds_on_new_traffic():
    thresholds = []
    for seed in range(40):
        rng = np.random.default_rng(seed)
        confidence = rng.uniform(0, 1, 3000)
        right = rng.uniform(0, 1, 3000) < confidence
        target = fit_threshold(WeightedSample(confidence, right * 1.0, np.ones(3000)), 0.9)
        assert target.supported
        thresholds.append(target.threshold)
    # The true precision above a threshold t is (1 + t) / 2, so 0.8 is the lowest that holds.
    assert sum(threshold >= 0.8 for threshold in thresholds) >= 35
    assert np.median(thresholds) < 0.87


def test_ten_right_answers_support_no_high_target():
    target = fit_threshold(WeightedSample(np.linspace(0.6, 1, 10), np.ones(10), np.ones(10)), 0.95)
    assert not target.supported
    assert target.threshold >= 0.95


def test_calibration_error_by_hand():
    answers = [(0.9, True), (0.9, False), (0.1, False), (1.0, True)]
    assert calibration_error(reliability(answers)) == pytest.approx((2 * 0.4 + 0.1 + 0) / 4)


def test_a_runner_up_that_fits_too_shares_a_terse_request():
    def probabilities(text, second):
        seen = Scores(
            text, np.zeros(1), np.array([0.9, second, 0.1]), np.array([1.5, 0.6, 0]), 0, 1, True
        )
        return PRIOR.probabilities(seen)

    first, second, _ = probabilities("budget meeting", 0.75)
    assert 0.48 < second < first < 0.5
    assert (
        0.8
        < probabilities("move the budget meeting to friday", 0.75)[0]
        < 0.95
        < probabilities("budget meeting", 0.4)[0]
    )
