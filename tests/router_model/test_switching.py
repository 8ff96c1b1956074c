"""The figures of "can we switch?", in seeded simulations whose truth is known."""

import numpy as np
import pytest

from router_model.switching import TOLERATED_LOSS, Call, assess_switch

DRAWS = 150
INCUMBENT_ACCURACY = 0.9


def traffic(rng, count, skill):
    """The router is right as often as its confidence says. Both tend to the same wrong agent."""
    confidence = rng.beta(skill, 1, count)
    wrong = rng.choice(["similar", "other"], (2, count), p=[0.8, 0.2])
    router = np.where(rng.random(count) < confidence, "right", wrong[0])
    incumbent = np.where(rng.random(count) < INCUMBENT_ACCURACY, "right", wrong[1])
    return list(map(Call, router.tolist(), confidence.tolist(), incumbent.tolist()))


def true_difference(skill, threshold):
    taken = 1 - threshold**skill
    return skill / (skill + 1) * (1 - threshold ** (skill + 1)) - INCUMBENT_ACCURACY * taken


def with_labels(rng, calls, count):
    disputed = [at for at, call in enumerate(calls) if call.router != call.incumbent]
    drawn = set(rng.permutation(disputed)[:count].tolist())
    return [call._replace(label="right") if at in drawn else call for at, call in enumerate(calls)]


@pytest.mark.parametrize("skill", [3, 9, 22])  # the router is right on 75%, 90% and 96%
def test_after_100_labels_the_interval_holds_the_truth_and_the_advice_is_safe(skill):
    rng = np.random.default_rng(skill)
    draws = (with_labels(rng, traffic(rng, 1500, skill), 100) for _ in range(DRAWS))
    switches = [assess_switch(calls, 0.5) for calls in draws]
    low, high = np.array([switch.alone.interval for switch in switches]).T
    truth = true_difference(skill, 0)
    assert np.mean((low <= truth) & (truth <= high)) >= 0.9
    assert np.mean(high - low) < 0.12
    advised = [switch.advised for switch in switches if switch.advised]
    harmful = sum(true_difference(skill, one.threshold) < -TOLERATED_LOSS for one in advised)
    assert harmful <= 0.05 * DRAWS
    assert len(advised) >= 0.8 * DRAWS


def test_without_labels_only_a_threshold_with_hardly_a_disagreement_is_advised():
    calls = [Call("a", 0.92, "a")] * 700 + [Call("a", 0.62, "b")] * 300
    switch = assess_switch(calls, 0.5)
    assert (switch.agreement, switch.labelled, switch.at_goal.share) == (0.7, 0, 1)
    assert switch.alone.interval[0] <= -0.3
    assert switch.alone.interval[1] >= 0.3
    assert (switch.advised.threshold, switch.advised.share) == (0.65, 0.7)
    assert assess_switch(calls[:20], 0.5).advised is None
