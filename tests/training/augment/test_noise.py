import random

import pytest

from router_model.text.normalisation import normalise
from training.augment.noise import spliced


def all_splices(text, donor):
    rng = random.Random(0)
    return {normalise(spliced(text, donor, rng)) for _ in range(500)}


@pytest.mark.parametrize(
    ("text", "donor", "expected"),
    [
        (
            "book taxi",
            "rain",
            {
                "rain book taxi",
                "rain taxi",
                "rain",
                "book rain taxi",
                "book rain",
                "book taxi rain",
            },
        ),
        ("车", "下雨", {"下车", "下", "车下", "雨车", "雨", "车雨"}),
        ("vpn", "雨", {"雨 vpn", "雨", "vpn 雨"}),
        ("?!", "rain", {"?! rain"}),
        ("rain", "?!", {"rain", ""}),
    ],
)
def test_a_splice_keeps_words_whole_and_adds_no_space_to_chinese(text, donor, expected):
    assert all_splices(text, donor) == expected
