import numpy as np

from router_model.lexicon import features
from serving.console.coverage import covering

REFUNDS = [f"please refund my order from {day}" for day in ("monday", "friday", "june", "today")]
TEXTS = ["zebra", *REFUNDS, "the printer is jammed", "the printer is jammed again"]


def chosen(count, labelled=(), worth=None):
    worth = np.array(worth or [1.0] * len(TEXTS))
    places = covering(list(map(features, TEXTS)), worth, list(map(features, labelled)), count)
    return [TEXTS[at].split()[:2][-1] for at in places]


def test_one_request_of_each_kind_comes_first_and_the_commonest_kind_leads():
    assert chosen(3) == ["refund", "printer", "zebra"]
    assert chosen(1, labelled=REFUNDS[:2]) == ["printer"]
    assert chosen(1, worth=[1] + [0.01] * 6) == ["zebra"]
    assert len(chosen(99)) == len(TEXTS)
