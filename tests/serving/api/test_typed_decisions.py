"""TypeSafe's own client, pointed at the service."""

import pytest
from typesafe_sdk import TypeSafeClient, TypeSafeUnprocessableEntityError

TEXT = "hotel flight taxi"
ALL = ["billing", "travel", "天气"]


@pytest.fixture(scope="module")
def client(fixed_service):
    with TypeSafeClient(api_key="none", base_url=fixed_service.url, timeout=60) as opened:
        yield opened


def choice_of(*names):
    return {"type": "choice", "instructions": "Who takes it?", "criteria": dict.fromkeys(names)}


def answer(client, state, *names):
    return client.system_one(state=state, questions={"who": choice_of(*names)}).answers["who"]


@pytest.mark.parametrize(
    ("state", "text"),
    [
        (TEXT, TEXT),
        ([{"role": "user", "content": TEXT}], TEXT),
        ({"messages": [{"role": "user", "content": TEXT}]}, TEXT),
        ({"subject": "hotel", "body": ["flight"], "id": 7}, "subject: hotel\nbody: flight"),
        (f"{TEXT} " * 200, f"{TEXT} " * 200),
    ],
    ids=["text", "messages", "chat", "form", "compressed"],
)
def test_the_choice_and_the_confidence_are_the_routers(client, fixed_router, state, text):
    given, first = answer(client, state, *ALL), fixed_router.route(text).candidates[0]
    assert (given.choice, given.confidence) == (first.agent, first.confidence)
    assert list(given.probabilities) == ALL
    assert sum(given.probabilities.values()) == pytest.approx(1)


def test_a_missing_agents_share_raises_no_confidence(client, fixed_router):
    _, second, third = fixed_router.route(TEXT).candidates
    given = answer(client, TEXT, second.agent, third.agent)
    assert (given.choice, given.confidence) == (second.agent, second.confidence)
    assert answer(client, TEXT, second.agent, "out_of_scope").choice == "out_of_scope"
    assert answer(client, TEXT, second.agent, "general").choice == "general"


def test_a_rule_decides_for_certain(client):
    given = answer(client, "zz-12", *ALL)
    assert (given.choice, given.confidence) == ("billing", 1)


@pytest.mark.parametrize(
    ("question", "message"),
    [
        (choice_of("travel", "angry"), "'angry' is no agent's name"),
        ({"type": "noul", "instructions": "Is it spam?"}, r"questions\.who\.type.*'choice'"),
    ],
)
def test_what_it_cannot_answer_gets_a_422(client, question, message):
    with pytest.raises(TypeSafeUnprocessableEntityError, match=message):
        client.system_one(state=TEXT, questions={"who": question})


def test_the_list_of_models(client):
    assert [model.name for model in client.models.list().models] == ["reach-router"]
