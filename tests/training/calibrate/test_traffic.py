import numpy as np
import pytest

from training.calibrate.traffic import Answers, fit_traffic


@pytest.mark.parametrize(
    "in_scope",
    [
        lambda sureness, chance: chance < sureness,
        lambda sureness, chance: chance < 0.6,
        lambda sureness, chance: chance > sureness,
    ],
    ids=["surer is likelier", "no bearing", "surer is less likely"],
)
def test_the_mean_confidence_becomes_the_share_that_is_right_and_the_order_stays(in_scope):
    sureness, chance = np.random.default_rng(0).random((2, 400))
    first = 1 - 10 ** (-2 - 3 * sureness)
    agents = np.where(in_scope(sureness, chance), 0, -1)
    answers = Answers(np.stack([first, (1 - first) / 100], axis=1), agents, np.arange(400))
    scored = answers.scored(fit_traffic(answers))
    assert scored.confidence.mean() == pytest.approx(scored.correct.mean(), abs=0.02)
    assert (np.diff(scored.confidence[sureness.argsort()]) > 0).all()
