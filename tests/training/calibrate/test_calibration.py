import random
from dataclasses import replace

import numpy as np
import pytest

from router_model.model.confidence import prior
from router_model.schema.request import Turn
from tests.released.sampling.world import LOGGED, sentence
from training.calibrate.confidence import calibrate
from training.calibrate.held_out import Calibration, Fold
from training.calibrate.logit import binary, fit_logit
from training.calibrate.threshold import WeightedSample, fit_threshold
from training.data.rows import Row
from training.evaluate.metrics import calibration_error, reliability

OFF_TOPIC = ["qwv xkcd zzz", "what do penguins eat", "how long do i boil an egg", "who wrote emma"]


@pytest.fixture(scope="module")
def held_out(stored_bundle):
    """Return rows that the model has not seen, of which a share has a label drawn at random."""
    names = [agent.name for agent in stored_bundle.agents]

    def made(count, seed, noise=0.0):
        rng = random.Random(seed)
        rows = [
            Row(
                (Turn(sentence(one, False, rng)),),
                rng.choice(LOGGED) if rng.random() < noise else one,
            )
            for one in rng.choices(LOGGED, k=3 * count)
        ]
        return Fold.of(replace(stored_bundle.model, fast_path=None), names, [], rows, OFF_TOPIC)

    return made


def error(fold, calibration):
    fold = fold.calibrated(calibration)
    found = [(fold.predict(case).probabilities, case.agent) for case in fold.cases]
    return calibration_error(reliability([(one.max(), one.argmax() == y) for one, y in found]))


def test_fitting_makes_the_confidence_true_on_new_rows(held_out):
    fitted = calibrate([held_out(500, seed=11, noise=0.3)], share=0.1)
    fresh = held_out(400, seed=12, noise=0.3)
    assert error(fresh, fitted) < 0.05 < error(fresh, Calibration(prior()))
    model = fitted.applied(fresh.model)
    assert all(model.predict([Turn(text)]).probabilities.max() < 0.5 for text in OFF_TOPIC)


def test_few_rows_lean_on_the_prior(held_out):
    fresh = held_out(100, seed=12, noise=0.6)
    assert calibrate([held_out(0, seed=11)], share=0.1).confidence == prior()
    few, many = (calibrate([held_out(count, 11, noise=0.6)], share=0.1) for count in (2, 200))
    assert error(fresh, many) < error(fresh, few) - 0.1


def test_expecting_more_off_topic_traffic_lowers_the_confidence(held_out):
    fold = held_out(20, seed=11)
    models = [calibrate([fold], share).applied(fold.model) for share in (0, 0.1, 0.5)]
    none, some, half = (one.predict([Turn("need tax")]).probabilities.max() for one in models)
    assert none > some > half


def test_the_fit_finds_known_weights_and_the_prior_weighs_as_its_rows():
    rng, true = np.random.default_rng(0), np.array([1.0, -2.0])
    features = rng.normal(size=(20_000, 2))
    holds = rng.random(len(features)) < 1 / (1 + np.exp(-features @ true))
    rows = [binary(one, outcome, not outcome) for one, outcome in zip(features, holds, strict=True)]
    start, spread = np.array([1.2, -2.0]), np.full(2, 100.0)
    free = fit_logit(rows, start, spread, 0)
    assert free == pytest.approx(true, abs=0.07)
    assert fit_logit(rows, start, spread, len(rows)) == pytest.approx((free + start) / 2, abs=0.02)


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
