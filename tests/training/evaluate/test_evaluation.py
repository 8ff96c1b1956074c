"""What an evaluation warns of, on fixed scores."""

from dataclasses import replace
from datetime import datetime

import numpy as np
import pytest

from router_model.bundle.reader import read_bundle
from router_model.schema.request import Turn
from tests.support.judging import FixedScores, by_topic, new_rows, rows, simulated
from training.evaluate.baseline import tfidf_baseline
from training.evaluate.criteria import Criteria
from training.evaluate.evaluation import HeldOut, evaluate, evaluate_held_out, label_noise
from training.evaluate.metrics import metrics_of

LOGS, TEST = rows(120, seed=0), new_rows(12, seed=11)


@pytest.fixture(scope="module")
def model(fixed_model):
    return by_topic(read_bundle(fixed_model))


def fold_of(bundle, given, training=()):
    return HeldOut(training, given, [bundle.model.predict(row.turns) for row in given])


def test_the_baseline_reads_the_whole_message_in_either_language():
    story = "we talked about it for a long time and nothing came of it. " * 60
    texts = [f"{story} {word} {story}" for word in ("invoice", "flight")]
    assert tfidf_baseline(texts, ["a", "b"], texts[::-1]) == ["b", "a"]
    assert tfidf_baseline(["报销发票", "预订机票"], ["a", "b"], ["机票怎么订", "发票呢"]) == [
        "b",
        "a",
    ]
    assert tfidf_baseline(["👍", "?"], ["a", "b"], ["?"]) == ["b"]


def test_a_model_that_loses_to_the_baseline_is_told_so(model):
    assert evaluate(model, TEST, Criteria(), LOGS).warnings == []
    blind = replace(model, model=FixedScores(lambda text, context: [0.9, 0, 0]))
    for found in (
        evaluate(blind, TEST, Criteria(), LOGS),
        evaluate_held_out(model, [fold_of(blind, TEST, LOGS)]),
    ):
        metrics = metrics_of(found.outcomes)
        assert (metrics["accuracy"], metrics["baseline_tfidf_accuracy"]) == (1 / 3, 1)
        assert "loses to plain TF-IDF by 66.7 points on these rows." in found.warnings[0]


def test_the_baseline_has_not_seen_the_rows_that_it_is_scored_on(model):
    words = zip(TEST, "abcdefghijklmnopqrstuvwxyz", strict=False)
    unknowable = [replace(row, turns=(Turn(letter * 9),)) for row, letter in words]
    found = evaluate_held_out(model, [fold_of(model, unknowable, LOGS)])
    assert metrics_of(found.outcomes)["baseline_tfidf_accuracy"] < 0.5


def test_figures_on_a_models_labels_are_agreement_and_give_way_to_peoples(model):
    guessed = [replace(row, by_model=True) for row in new_rows(20, seed=12)]
    for found in (
        evaluate(model, guessed, Criteria()),
        evaluate_held_out(model, [fold_of(model, guessed + TEST[:5])]),
    ):
        stated = {name for name, value in metrics_of(found.outcomes).items() if value is not None}
        assert stated == {
            "agreement",
            "top3_agreement",
            "routed_agreement",
            "coverage",
            "latency_ms",
        }
        assert not found.serves_the_gate
    found = evaluate_held_out(model, [fold_of(model, guessed + TEST)])
    assert (len(found.outcomes), metrics_of(found.outcomes)["accuracy"]) == (len(TEST), 1)
    disputed = [replace(row, feedback_at=datetime(2026, 3, 1), incumbent="x") for row in TEST]
    for others, scored in ((guessed, guessed), (guessed[:5], disputed)):
        found = evaluate_held_out(model, [fold_of(model, others + disputed)])
        assert [outcome.row for outcome in found.outcomes] == scored


@pytest.mark.parametrize(("noise", "least", "most"), [(0, 0, 0.05), (0.1, 0.9, 1)])
def test_wrong_labels_are_told_from_a_models_own_mistakes(model, noise, least, most):
    """The model is right on 86% of rows. Four wrong labels in five name the most similar agent."""
    rng, count, estimates = np.random.default_rng(0), 400, []
    for _ in range(40):
        truth, confidence = rng.integers(9, size=count), rng.beta(3, 0.5, count)
        chosen = (truth + (rng.random(count) > confidence)) % 9
        shift = np.where(rng.random(count) < 0.8, 1, rng.integers(2, 9, count))
        labels = (truth + shift * (rng.random(count) < noise)) % 9
        bundle, given = simulated(model, chosen, confidence, labels)
        for warning in label_noise(bundle, [fold_of(bundle, given)]):
            assert "reach-router audit" in warning
            estimates.append(int(warning.split()[1].rstrip("%")))
    assert least <= len(estimates) / 40 <= most
    assert not noise or np.mean(estimates) == pytest.approx(10, abs=1.5)
