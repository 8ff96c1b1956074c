from dataclasses import replace

import pytest

from router_model import InputError, Router
from router_model.agents.capabilities import Capability
from router_model.agents.labels import Labels
from router_model.bundle.contents import Goal
from router_model.bundle.reader import read_bundle
from router_model.routing.changes import renamed
from router_model.schema.request import Turn
from tests.support.judging import another, new_rows, relabelled, rows, with_rules
from training.data.rows import Row
from training.evaluate.evaluation import evaluate
from training.evaluate.gate import gate_on, run_gate
from training.evaluate.outcomes import outcomes_of
from training.evaluate.terms import Terms
from training.progress import Progress

TEST = new_rows(30, seed=11)


@pytest.fixture(scope="module")
def model(tiny_model):
    return read_bundle(tiny_model)


@pytest.fixture(scope="module")
def doubtful(model):
    """Off-topic rows that the model is least sure of, and a threshold that keeps them out."""
    router = Router(model)
    ranked = sorted(TEST, key=lambda row: router.route(row.text).confidence)
    off_topic = [replace(row, agent="out_of_scope") for row in ranked[:12]]
    return off_topic + ranked[20:], router.route(ranked[20].text).confidence


def gate(old, new, given=TEST, **terms):
    return run_gate(old, new, given, Progress(), Terms(**terms))


def test_the_champions_precision_is_held_whatever_else_is_gained(model, doubtful):
    given, strict = doubtful
    champion = replace(model.overridden(None, strict), goal=Goal(0.95))
    eager = another(model.overridden(None, 0.1))
    verdict = gate(champion, eager, given, tolerance=0.5)
    assert any("against the target of 95%" in objection for objection in verdict.objections)
    assert verdict.goal == Goal(0.95)
    assert gate(champion, eager, given, threshold=strict).passed
    lowered = gate(champion, eager, given, threshold=0.1, asked=Goal(0.8))
    assert (lowered.passed, lowered.goal) == (True, Goal(0.8))
    assert gate(champion, eager, given, threshold=0.1, asked=Goal(0)).goal == Goal()
    assert not gate(None, replace(eager, goal=Goal(0.99)), given).passed


def test_the_cost_of_a_misroute_decides_between_a_careful_and_an_eager_model(model, doubtful):
    given, strict = doubtful
    given = given + [row for row in TEST if row.key not in {other.key for other in given}]
    careful, eager = model.overridden(None, strict), another(model.overridden(None, 0.1))
    refused = gate(careful, eager, given, asked=Goal(misroute_cost=10))
    assert any("one wrong agent worth 10 fallbacks" in one for one in refused.objections)
    assert refused.comparison.figures["misroute_rate"].totals == (0, 12)
    assert gate(eager, careful, given, asked=Goal(misroute_cost=10)).headline.endswith("is better.")
    cheap = gate(careful, eager, given, asked=Goal(misroute_cost=1))
    assert cheap.comparison.figures["cost"].change < 0


def test_an_agent_may_give_up_rows_to_be_spared_requests_that_are_not_its_own(model):
    router = Router(model)
    own = [row for row in new_rows(40, seed=11) if row.agent == "travel"]
    own.sort(key=lambda row: router.route(row.text).confidence)
    careful = model.overridden(None, router.route(own[20].text).confidence)
    eager = another(model.overridden(None, 0.1))

    def worse_agents(rows):
        found = gate(eager, careful, rows, asked=Goal(misroute_cost=10)).comparison
        return [agent.name for agent in found.worse_agents]

    assert worse_agents(own[12:]) == ["travel"]
    assert not worse_agents([replace(row, agent="out_of_scope") for row in own[:12]] + own[12:])


def test_must_pass_names_what_a_passing_test_set_hides(model):
    match = [{"field": "text", "regex": "^invoice"}]
    broken = another(with_rules(model, {"agent": "travel", "pinned": True, "match": match}))
    vital = [
        Row((Turn(f"invoice tax {word}"),), "billing", place=f"vital.csv, line {line}")
        for line, word in enumerate(["refund", "payment", "card"], 2)
    ]
    assert gate(model, broken).passed
    verdict = gate(model, broken, must_pass=[*vital, *rows(3, seed=0)])  # some were trained on
    assert [objection.split(":")[0] for objection in verdict.objections] == [r.place for r in vital]
    assert "must go to billing, and goes to travel: the pinned rule" in (verdict.objections[0])
    assert len(verdict.to_dict()["must_pass_failures"]) == 3
    assert gate(model, another(model), must_pass=vital).passed
    assert not gate(None, broken, must_pass=vital).passed


def test_a_report_does_not_compare_the_champion_with_itself(model):
    verdict = gate_on(model, model, list(outcomes_of(model, TEST)), Terms())
    assert (verdict.comparison, verdict.headline) == (None, "This model is the champion.")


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
    before = evaluate(model, TEST, Terms(), Goal()).metrics["accuracy"]
    for given in (TEST, today):
        verdict = gate(model, new, given)
        accuracy = verdict.comparison.figures["accuracy"]
        assert (verdict.passed, verdict.comparison.changes) == (True, [])
        assert accuracy.old == accuracy.new >= before > 0.95
        told = evaluate(model, given, Terms(capabilities=files), Goal())
        assert (told.metrics["accuracy"], told.warnings) == (accuracy.old, [])


def test_a_retired_agent_is_not_missed_and_a_split_one_is_right_for_its_parts(model):
    retiring = [Capability("travel", enabled=False)]
    verdict = gate(model, another(renamed(model, Labels(retiring))))
    assert (verdict.passed, verdict.left_out["retired"]) == (True, 30)

    whole = renamed(model, Labels([Capability("office", aliases=("billing", "travel"))]))
    parts = Labels([Capability(name, replaces=("office",)) for name in ("billing", "travel")])
    split = another(model, policy=replace(model.policy, labels=parts))
    for given in (TEST, relabelled(TEST, billing="office", travel="office") + rows(30, seed=12)):
        verdict = gate(whole, split, given)
        assert (verdict.objections, verdict.comparison.changes) == ([], [])
        assert verdict.comparison.figures["accuracy"].old > 0.95


@pytest.mark.parametrize(
    "terms", [{"threshold": 2}, {"asked": Goal(95)}, {"asked": Goal(None, 0.5)}, {"tolerance": 1}]
)
def test_terms_that_make_no_sense_are_refused(terms):
    with pytest.raises(InputError, match="must"):
        Terms(**terms)
