import random

import pytest

from router_model.text.normalisation import words
from training.augment.noise import cropped, with_noise


@pytest.mark.parametrize("space", [" ", ""])
def test_a_long_row_is_cropped_to_stretches_of_which_most_open_it(space):
    text = space.join(f"w{n}" if space else chr(0x4E00 + n) for n in range(300))
    rng = random.Random(0)
    crops = [cropped(text, rng) for _ in range(400)]
    assert all(crop in text and 10 <= len(words(crop)) <= 48 for crop in crops)
    assert 290 < sum(map(text.startswith, crops)) < 350
    assert cropped(text[:40], rng) == text[:40]


@pytest.mark.parametrize("text", ["book a room for two", "帮我订一间会议室"])
def test_noise_leaves_no_template_behind(text):
    rng = random.Random(0)
    noisy = {with_noise(text, rng) for _ in range(1000)}
    assert len(noisy) > 300
    assert not any(set(one) & set("{|}") for one in noisy)
