"""A trained model whose agents change, with no new training."""

from dataclasses import replace

import numpy as np
import pytest

from router_model import Router
from router_model.agents.capabilities import Capability
from router_model.agents.labels import Labels
from router_model.bundle.contents import Agent
from router_model.bundle.reader import read_bundle
from router_model.routing.changes import Regrouping, in_effect, renamed
from router_model.routing.overlay import Overlay
from router_model.schema.identity import correction_key
from router_model.schema.request import Turn

INVOICE, FLIGHT, BOTH = "refund invoice tax", "flight hotel taxi", "invoice flight"


@pytest.fixture(scope="module")
def bundle(fixed_model):
    return read_bundle(fixed_model)


def changed(bundle, *files):
    return Router(Overlay(bundle).over([], files))


def test_a_renamed_agent_answers_to_both_names(bundle):
    before, after = Router(bundle), changed(bundle, Capability("money", aliases=("billing",)))
    assert [agent.name for agent in after.agents] == ["money", "travel", "天气"]
    decision = after.route(INVOICE, agents=["billing"], explain=True)
    assert (decision.agent, decision.confidence) == ("money", before.route(INVOICE).confidence)
    assert {neighbour.agent for neighbour in decision.explanation.nearest} == {"money"}
    assert after.route("zz-1").agent == "money"  # by a rule that names billing
    for name in ("billing", "money"):
        assert after.route("👍", current_agent=name).agent == "money"


def test_merged_agents_add_up_and_keep_the_higher_threshold(bundle):
    billing, travel, weather = bundle.agents
    risky = replace(bundle, agents=(replace(billing, threshold=0.6), travel, weather))
    after = changed(risky, Capability("travel", aliases=("billing",)))
    rows = billing.rows + travel.rows
    assert after.agents == (Agent("travel", "", rows, 0.6, ("billing",)), weather)
    apart = {one.agent: one.confidence for one in Router(bundle).route(BOTH).candidates}
    decision = after.route(BOTH, explain=True)
    assert [one.agent for one in decision.candidates] == ["travel", "天气"]
    assert decision.confidence == pytest.approx(apart["billing"] + apart["travel"])
    assert after.route("👍", current_agent="billing").confidence == pytest.approx(1)


def test_a_correction_outlives_the_name_of_its_current_agent(bundle):
    corrected = replace(bundle, corrections={correction_key([Turn(FLIGHT)], "billing"): 2})
    after = changed(corrected, Capability("money", aliases=("billing",)))
    agents = [after.route(FLIGHT, current_agent=name).agent for name in ("billing", "money", None)]
    assert agents == ["天气", "天气", "travel"]


def test_a_disabled_agents_requests_do_not_go_to_its_neighbour(bundle):
    after = changed(bundle, Capability("billing", enabled=False))
    for fields in ({"text": INVOICE}, {"text": "👍", "current_agent": "billing"}):
        decision = after.route(**fields, explain=True)
        assert (decision.agent, decision.reason) == ("general", "agent_unavailable")
        assert "billing" not in str(decision)
    assert after.route(FLIGHT).candidates[0] == Router(bundle).route(FLIGHT).candidates[0]
    assert [agent.enabled for agent in after.agents] == [False, True, True]


def test_the_parts_of_a_split_agent_share_its_requests(bundle):
    parts = {"air": ("flight", "airport", "flight airport"), "stay": ("hotel", "hotel taxi")}
    files = [Capability(name, examples=own, replaces=("travel",)) for name, own in parts.items()]
    after = changed(bundle, *files)
    for text, agent in [("airport flight", "air"), ("taxi hotel", "stay"), (INVOICE, "billing")]:
        decision = after.route(text, top_k=9)
        assert (decision.agent, decision.source) == (agent, "model")
        assert "travel" not in [one.agent for one in decision.candidates]
    assert after.route("airport flight", exclude=["travel"]).reason == "agent_unavailable"
    turns = [{"role": "user", "content": text} for text in ("taxi hotel", "👍")]
    assert after.route(messages=turns, current_agent="travel").agent == "stay"


def test_probabilities_follow_merges_and_splits():
    labels = Labels([Capability(name, replaces=("old",)) for name in "ab"])
    regrouping = Regrouping(["a", "old", "b", "a", "c"], labels)
    assert regrouping.names == ["a", "old", "b", "c"]
    assert regrouping(np.array([0.1, 0.4, 0.05, 0.05, 0.2])) == pytest.approx([0.45, 0, 0.15, 0.2])
    assert regrouping(np.array([0, 1.0, 0, 0, 0])).tolist() == [0, 1, 0, 0]


def test_a_model_from_before_a_split_can_still_be_judged_by_its_own_names(bundle):
    labels = Labels([Capability("refunds", replaces=("billing",))])
    assert Router(renamed(bundle, labels)).route(INVOICE).reason == "agent_unavailable"
    assert Router(renamed(bundle, labels.without_splits())).route(INVOICE).agent == "billing"


def test_the_default_agent_is_a_candidate_only_with_examples(bundle):
    file = Capability("helper", "Takes everything else.", aliases=("general",))
    after = changed(bundle, file)
    assert after.agents == bundle.agents
    assert after.route("").agent == "helper"
    assert changed(bundle, replace(file, enabled=False)).route("").agent is None
    assert changed(bundle, replace(file, examples=("qqq zzz",))).agents[-1].name == "helper"


def test_what_is_sent_can_disable_an_agent_but_not_undo_what_a_file_says():
    trained = Labels([Capability("fax", enabled=False), Capability("back", enabled=False)])
    files = [Capability("a", "A.", aliases=("old",)), Capability("back")]
    sent = [
        Capability("a", "Another text.", enabled=False),
        Capability("old"),
        Capability("fax"),
        Capability("back"),
        Capability("new", aliases=("a", "old", "free")),
    ]
    assert in_effect(files, sent, trained) == [
        Capability("a", "A.", aliases=("old",), enabled=False),
        Capability("back"),
        Capability("fax", enabled=False),
        Capability("new", aliases=("free",)),
    ]
