from dataclasses import replace

from router_model import Router
from tests.support.judging import relabelled, rows
from training.data.inputs import TrainingData
from training.data.splits import not_trained_on
from training.options import Options
from training.pipeline.sample import RandomSample, set_aside
from training.pipeline.train import train
from training.progress import Progress

LOGS = rows(100, seed=0)


def drawn(count, seed=5, **marks):
    return rows(count, seed, random_sample=True, **marks)


def keys(given):
    return {row.key for row in given}


def aside(sample, test=()):
    return set_aside(TrainingData(LOGS + sample), test, Progress())


def test_a_row_has_one_use_and_a_test_row_keeps_it_as_the_sample_grows():
    left, sample = aside(drawn(40))
    uses = [keys(left.rows), keys(sample.calibration), keys(sample.test)]
    assert min(map(len, uses)) >= 30
    assert sum(map(len, uses)) == len(keys(LOGS + drawn(40)))
    _, later = aside(drawn(40) + drawn(20, seed=6))
    assert keys(sample.test) < keys(later.test)


def test_all_of_it_calibrates_if_it_is_small_or_the_user_has_test_rows():
    for given, test in ((drawn(13), []), (drawn(40), rows(5, seed=8))):
        _, sample = aside(given, test)
        assert (keys(sample.calibration), sample.test) == (keys(given) - keys(LOGS + test), [])


def test_a_tiny_or_model_labelled_sample_is_only_trained_on():
    for given in (drawn(5), drawn(40, by_model=True)):
        assert aside(given) == (TrainingData(LOGS + given), RandomSample())


def test_an_agent_that_only_the_sample_names_is_still_learned():
    left, sample = aside(relabelled(drawn(40), travel="legal"))
    assert "legal" in {row.agent for row in left.rows}
    assert "legal" not in {row.agent for row in sample.calibration + sample.test}


def test_the_confidence_becomes_true_of_the_sample(tiny_encoder, tmp_path):
    """In the traffic, every other request looks like an agent's and is not."""
    sample = [
        replace(row, agent="out_of_scope") if number % 2 else row
        for number, row in enumerate(drawn(80))
    ]
    data = TrainingData(LOGS + sample, validation=rows(10, seed=7))
    options = Options(encoder=str(tiny_encoder), fast_path=False, misroute_cost=4)
    trained = train(data, options, tmp_path / "model", Progress())
    bundle, router = trained.bundle, Router.load(tmp_path / "model")
    confidences = [router.route(row.text).confidence for row in trained.test]
    assert 0.4 < sum(confidences) / len(confidences) < 0.6
    assert any(fold.rows for fold in trained.held_out)  # wrong labels are looked for in these
    assert 0.4 < trained.options.out_of_scope_share < 0.6
    assert bundle.drift_baseline.out_of_scope == bundle.model.traffic.out_of_scope_share
    assert (bundle.goal.misroute_cost, bundle.policy.threshold) == (4, 0.75)
    assert keys(not_trained_on(LOGS + sample, bundle)) >= keys(trained.test)
    assert len(not_trained_on(sample, bundle)) <= len(sample) - bundle.model.traffic.rows
