from dataclasses import replace

import numpy as np
import pytest

from router_model import InputError, Router
from router_model.agents.capabilities import Capability
from router_model.agents.labels import Labels
from router_model.bundle.contents import Goal
from router_model.bundle.reader import read_bundle
from router_model.routing.changes import renamed
from router_model.schema.request import Turn
from tests.support.judging import (
    another,
    by_topic,
    new_rows,
    relabelled,
    rows,
    simulated,
    with_rules,
)
from training.data.rows import Row
from training.evaluate.criteria import Criteria
from training.evaluate.evaluation import evaluate
from training.evaluate.gate import run_gate
from training.evaluate.metrics import metrics_of
from training.progress import Progress

TEST = new_rows(30, seed=11)


@pytest.fixture(scope="module")
def model(fixed_model):
    return by_topic(read_bundle(fixed_model))


@pytest.fixture(scope="module")
def doubtful(model):
    """Off-topic rows that the model is least sure of, and a threshold that keeps them out."""
    router = Router(model)
    ranked = sorted(TEST, key=lambda row: router.route(row.text).confidence)
    off_topic = [replace(row, agent="out_of_scope") for row in ranked[:12]]
    return off_topic + ranked[20:], router.route(ranked[20].text).confidence


def gate(old, new, given=TEST, **terms):
    return run_gate(old, new, given, Progress(), Criteria(**terms))


def test_the_champions_precision_is_held_whatever_else_is_gained(model, doubtful):
    given, strict = doubtful
    champion = replace(model.overridden(None, strict), goal=Goal(0.95))
    eager = another(model.overridden(None, 0.1))
    verdict = gate(champion, eager, given, tolerance=0.5)
    assert any("against the target of 95%" in objection for objection in verdict.failed_checks)
    assert verdict.goal == Goal(0.95)
    assert gate(champion, eager, given, threshold=strict).passed
    lowered = gate(champion, eager, given, threshold=0.1, goal=Goal(0.8))
    assert (lowered.passed, lowered.goal) == (True, Goal(0.8))
    assert gate(champion, eager, given, threshold=0.1, goal=Goal(0)).goal == Goal()
    assert not gate(None, replace(eager, goal=Goal(0.99)), given).passed


def test_the_cost_of_a_misroute_decides_between_a_careful_and_an_eager_model(model, doubtful):
    given, strict = doubtful
    given = given + [row for row in TEST if row.key not in {other.key for other in given}]
    careful, eager = model.overridden(None, strict), another(model.overridden(None, 0.1))
    refused = gate(careful, eager, given, goal=Goal(misroute_cost=10))
    assert any("one wrong agent worth 10 fallbacks" in one for one in refused.failed_checks)
    assert refused.comparison.figures["misroute_rate"].totals == (0, 12)
    assert gate(eager, careful, given, goal=Goal(misroute_cost=10)).headline.endswith("is better.")
    cheap = gate(careful, eager, given, goal=Goal(misroute_cost=1))
    assert cheap.comparison.figures["cost"].difference < 0


def test_an_agent_may_give_up_rows_to_be_spared_requests_that_are_not_its_own(model):
    router = Router(model)
    own = [row for row in new_rows(40, seed=11) if row.agent == "travel"]
    own.sort(key=lambda row: router.route(row.text).confidence)
    careful = model.overridden(None, router.route(own[20].text).confidence)
    eager = another(model.overridden(None, 0.1))

    def worse_agents(rows):
        found = gate(eager, careful, rows, goal=Goal(misroute_cost=10)).comparison
        return [agent.name for agent in found.worse_agents]

    assert worse_agents(own[12:]) == ["travel"]
    assert not worse_agents([replace(row, agent="out_of_scope") for row in own[:12]] + own[12:])


def test_a_model_that_guesses_is_refused_with_or_without_a_champion(model):
    labels, sure = np.arange(90) % 3, [0.9] * 90
    good, given = simulated(model, labels, sure, labels, agents=3)
    guessing = another(simulated(model, np.arange(90) // 30, sure, labels, agents=3)[0])
    verdict = gate(good, guessing, given)
    assert any("accuracy falls by 66.7 points" in check for check in verdict.failed_checks)
    assert [agent.totals for agent in verdict.comparison.worse_agents] == [(30, 10)] * 3
    assert [change.effect for change in verdict.comparison.changes] == ["worse"] * 60
    assert "guessing" in gate(None, guessing, given).failed_checks[0]


def test_a_lost_agent_is_refused_though_no_row_shows_it(model):
    labels, sure = np.arange(60) % 2, [0.9] * 60
    (old, given), (new, _) = (simulated(model, labels, sure, labels, agents) for agents in (3, 2))
    (check,) = gate(old, another(new), given).failed_checks
    assert 'lost the agent "agent 2"' in check
    assert gate(old, another(new), given, retired=["agent 2"]).passed
    with pytest.raises(InputError, match="No row is new"):
        gate(model, model, rows(120, seed=0))


def test_must_pass_names_what_a_passing_test_set_hides(model):
    match = [{"field": "text", "regex": "^invoice"}]
    broken = another(with_rules(model, {"agent": "travel", "pinned": True, "match": match}))
    vital = [
        Row((Turn(f"invoice tax {word}"),), "billing", place=f"vital.csv, line {line}")
        for line, word in enumerate(["refund", "payment", "card"], 2)
    ]
    assert gate(model, broken).passed
    verdict = gate(model, broken, must_pass=[*vital, *rows(3, seed=0)])  # some were trained on
    assert [objection.split(":")[0] for objection in verdict.failed_checks] == [
        r.place for r in vital
    ]
    assert "must go to billing, and goes to travel: the pinned rule" in (verdict.failed_checks[0])
    assert len(verdict.to_dict()["must_pass_failures"]) == 3
    assert gate(model, another(model), must_pass=vital).passed
    assert not gate(None, broken, must_pass=vital).passed


@pytest.mark.parametrize("old_goal", [Goal(), Goal(0.95)], ids=["a new goal", "a missed goal"])
def test_a_calibrated_copy_is_neither_better_nor_worse_than_its_source(model, old_goal):
    """The source is too sure, and its scale is so unlike the copy's that no threshold fits both."""
    rng, count = np.random.default_rng(0), 300
    for _ in range(20):
        labels, true = rng.integers(9, size=count), rng.beta(2.5, 0.6, count)
        chosen = (labels + (rng.random(count) > true)) % 9
        source, given = simulated(model, chosen, 0.6 + 0.3 * true, labels)
        copy = simulated(model, chosen, true, labels)[0].overridden(None, 0.93)
        verdict = gate(replace(source, goal=old_goal), another(copy, goal=Goal(0.95)), given)
        found = verdict.comparison
        assert found.old_metrics["coverage"] == found.new_metrics["coverage"] < 0.6
        assert "about as good" in verdict.headline
        assert "At its own, its coverage is 100.0%" in verdict.notes[1]


def test_equal_coverage_hides_neither_a_better_model_nor_a_useless_threshold(model):
    rng, count = np.random.default_rng(0), 600
    labels, true = rng.integers(9, size=count), rng.beta(2.5, 0.6, count)
    chosen = (labels + (rng.random(count) > true)) % 9
    clueless, given = simulated(model, chosen, rng.permutation(true), labels)
    new = another(simulated(model, chosen, true, labels)[0].overridden(None, 0.93))
    assert gate(clueless, replace(new, goal=Goal(0.95)), given).headline.endswith("is better.")
    assert "decision_accuracy falls" in gate(clueless, new, given).failed_checks[0]
    silent = replace(new.overridden(None, 1.0), goal=Goal(0.95))
    assert "decides none" in gate(clueless, silent, given).failed_checks[0]


def test_a_program_that_compares_a_model_with_itself_still_gets_figures(model):
    printed = gate(model, model).to_dict()
    assert (printed["headline"], printed["changes"]) == ("The models are the same.", [])


def test_model_labelled_rows_judge_nothing(model):
    guessed = relabelled(rows(30, seed=12, by_model=True), billing="travel")
    assert gate(model, another(model), TEST + guessed).left_out["model_labelled"] == 90
    with pytest.raises(InputError, match="labelled by a model"):
        gate(model, another(model), guessed)


@pytest.mark.parametrize(
    "files",
    [
        [Capability("finance", aliases=("billing",))],
        [Capability("office", aliases=("billing", "travel"))],
    ],
    ids=["renamed", "merged"],
)
def test_a_reorganisation_costs_the_champion_nothing(model, files):
    new = another(renamed(model, Labels(files)))
    today = relabelled(TEST, **dict.fromkeys(files[0].aliases, files[0].name))
    before = metrics_of(evaluate(model, TEST, Criteria()).outcomes)["accuracy"]
    for given in (TEST, today):
        verdict = gate(model, new, given)
        accuracy = verdict.comparison.figures["accuracy"]
        assert (verdict.passed, verdict.comparison.changes) == (True, [])
        assert accuracy.old == accuracy.new >= before > 0.95
        told = evaluate(model, given, Criteria(capabilities=files))
        assert (metrics_of(told.outcomes)["accuracy"], told.warnings) == (accuracy.old, [])


def test_a_retired_agent_is_not_missed_and_a_split_one_is_right_for_its_parts(model):
    retiring = [Capability("travel", enabled=False)]
    verdict = gate(model, another(renamed(model, Labels(retiring))))
    assert (verdict.passed, verdict.left_out["retired"]) == (True, 30)

    whole = renamed(model, Labels([Capability("office", aliases=("billing", "travel"))]))
    parts = Labels([Capability(name, replaces=("office",)) for name in ("billing", "travel")])
    split = another(model, policy=replace(model.policy, labels=parts))
    for given in (TEST, relabelled(TEST, billing="office", travel="office") + rows(30, seed=12)):
        verdict = gate(whole, split, given)
        assert (verdict.failed_checks, verdict.comparison.changes) == ([], [])
        assert verdict.comparison.figures["accuracy"].old > 0.95


@pytest.mark.parametrize(
    "terms", [{"threshold": 2}, {"goal": Goal(95)}, {"goal": Goal(None, 0.5)}, {"tolerance": 1}]
)
def test_terms_that_make_no_sense_are_refused(terms):
    with pytest.raises(InputError, match="must"):
        Criteria(**terms)
