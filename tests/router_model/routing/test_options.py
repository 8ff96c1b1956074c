"""Replies to an assistant that has asked back. `benchmarks/options` measures many wordings."""

import pytest

from router_model import Router
from router_model.agents.capabilities import Capability
from router_model.agents.labels import Labels
from router_model.routing.changes import renamed

BILLING, TRAVEL, WEATHER = "invoice refund tax", "hotel flight taxi", "rain snow wind"
OPTIONS = ["billing", "travel"]
QUESTION = "Is it about money, or about a journey?"
ITEMS = f"1. {BILLING}\n2. {TRAVEL}"


@pytest.fixture(scope="module")
def router(stored_bundle):
    return Router(stored_bundle)


def chat(*texts):
    return [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(texts)]


@pytest.mark.parametrize("reply", ["2", "后者", "the journey", "travel please", TRAVEL])
def test_a_reply_picks_an_option_by_place_wording_name_or_subject(router, reply):
    messages = chat(BILLING, QUESTION, reply)
    fields = {"options": OPTIONS, "current_agent": "asks_back", "explain": True, "split": True}
    decision = router.route(messages=messages, **fields)
    assert (decision.agent, decision.source, decision.explanation.ask) == ("travel", "model", reply)
    assert [part.agent for part in decision.parts] == ["travel"]
    assert sum(candidate.confidence for candidate in decision.candidates) <= 1 + 1e-9


def test_options_need_no_earlier_turns(router):
    assert router.route("1", options=["天气", "travel"]).agent == "天气"


@pytest.mark.parametrize("reply", [WEATHER, f"{WEATHER} 2", f"2 {WEATHER}"])
def test_a_reply_that_starts_something_else_moves(router, reply):
    decision = router.route(messages=chat(BILLING, QUESTION, reply), options=OPTIONS)
    assert decision.agent == "天气"


@pytest.mark.parametrize("lists", [{"exclude": ["travel"]}, {"agents": ["billing", "general"]}])
def test_a_pick_opens_no_door(router, lists):
    decision = router.route("2", options=OPTIONS, **lists)
    assert (decision.agent, decision.reason) == ("general", "agent_unavailable")


def test_an_option_may_be_an_old_name_and_never_a_retired_agent(stored_bundle):
    files = [Capability("trips", aliases=("travel",)), Capability("billing", enabled=False)]
    router = Router(renamed(stored_bundle, Labels(files)))
    assert [router.route(reply, options=OPTIONS).agent for reply in "12"] == ["general", "trips"]


def test_an_option_must_be_known_to_the_model_or_the_rules(router):
    agents = [router.route(reply, options=["concierge", "nobody"]).agent for reply in "12"]
    assert agents == ["concierge", "general"]


@pytest.mark.parametrize("earlier", [[], chat(WEATHER)])
@pytest.mark.parametrize("offer", [f"{ITEMS}\nWhich one?", f"请选择：\n- {BILLING}\n- {TRAVEL}"])
def test_without_options_the_chosen_item_is_routed(router, earlier, offer):
    turns = [*earlier, {"role": "assistant", "content": offer}, *chat("the second")]
    decision = router.route(messages=turns, explain=True)
    assert (decision.agent, decision.explanation.ask) == ("travel", TRAVEL)


@pytest.mark.parametrize(
    "answer",
    [
        ITEMS,
        f"{ITEMS}\nHow many do you need?",
        f"{ITEMS}\nWhich floor are you on?",
        f"请按步骤选择：\n{ITEMS}",
        f"{WEATHER}:\n{ITEMS}\nWhich one?",
    ],
)
def test_a_list_that_is_no_menu_does_not_take_the_conversation(router, answer):
    for holder in (None, "天气"):
        decision = router.route(messages=chat(WEATHER, answer, "2"), current_agent=holder)
        assert decision.candidates[0].agent == "天气"


def test_options_that_are_no_agents_change_nothing(router):
    messages = chat(WEATHER, "Red or blue?", "2")
    with_options = router.route(messages=messages, options=["red", "blue"])
    assert with_options.candidates == router.route(messages=messages).candidates
