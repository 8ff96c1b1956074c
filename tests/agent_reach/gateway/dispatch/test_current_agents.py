import json
import time
from uuid import uuid4

import pytest

from tests.support.processes import eventually
from tests.support.reach import gateway, write_config
from tests.support.servers import redis

TRAVEL, BILLING, FOLLOW_UP = "hotel flight taxi", "invoice refund payment", "👍"


@pytest.fixture
def session():
    return {"user_id": "ann", "session_id": uuid4().hex}


@pytest.fixture
def config(agents, released_model):
    """This bundle never changes, so what it splits and what it takes for a new subject is known."""
    endpoints = {
        name: {"endpoint": f"{agents.url}/sdk/{name}/run"}
        for name in ("travel", "billing", "general")
    }
    return {"router": str(released_model), "agents": endpoints}


def agent_for(caller, text, context, **options):
    return caller.reach(text, context=context, **options).json()["routing"]["agent"]


def test_a_follow_up_goes_to_the_agent_that_last_answered_this_user(caller, session):
    assert agent_for(caller, TRAVEL, session) == "travel"
    assert agent_for(caller, FOLLOW_UP, session) == "travel"
    for other in ({"user_id": "bob"}, {"session_id": "another"}, {"session_id": None}):
        assert agent_for(caller, FOLLOW_UP, session | other) == "general"
    failing = session | {"billing": {"raise": True}}
    assert agent_for(caller, BILLING, failing, target_agent="billing") is None
    assert agent_for(caller, FOLLOW_UP, session) == "travel"
    assert (
        agent_for(caller, BILLING, failing, target_agent="billing", fallback_agents=["天气"])
        == "天气"
    )
    assert agent_for(caller, FOLLOW_UP, session) == "天气"


def test_the_default_agent_stands_in_without_taking_the_session(caller, session):
    agent_for(caller, TRAVEL, session)
    assert agent_for(caller, FOLLOW_UP, session | {"travel": {"raise": True}}) == "general"
    assert agent_for(caller, FOLLOW_UP, session) == "travel"


def test_a_tasks_own_turns_or_its_own_current_agent_come_first(caller, session):
    turns = [{"role": "user", "content": text} for text in (BILLING, FOLLOW_UP)]
    agent_for(caller, TRAVEL, session)
    assert agent_for(caller, "", session, task={"input": {"messages": turns}}) == "billing"
    task = {"id": uuid4().hex, "input": {"text": FOLLOW_UP}, "context": session}
    named = {"protocol_version": "1.0", "task": task, "current_agent": "travel"}
    assert caller.post("/v1/agent/reach", json=named).json()["routing"]["agent"] == "travel"


def test_an_agents_own_call_is_no_follow_up(caller, session):
    def current_agent_in(trace_id):
        spans = caller.get(f"/v1/traces/{trace_id}").json()["spans"]
        (route,) = (span for span in spans if span["name"] == "route")
        return route["attributes"].get("current_agent")

    agent_for(caller, TRAVEL, session)
    calling = session | {"general": {"call": [None, FOLLOW_UP]}}
    assert (
        current_agent_in(caller.reach(target_agent="general", context=calling).json()["trace_id"])
        is None
    )
    assert current_agent_in(caller.reach(FOLLOW_UP, context=session).json()["trace_id"]) == "travel"


def test_after_several_parts_the_last_that_succeeded_has_the_session(config, session, tmp_path):
    with gateway(tmp_path, config) as caller:
        for script, expected in (({}, "travel"), ({"travel": {"raise": True}}, "billing")):
            own = session | {"session_id": expected}  # a current agent would sway the split
            split = caller.reach(f"{BILLING} and then {TRAVEL}", context=own | script).json()
            assert len(split["output"]["parts"]) == 2
            assert agent_for(caller, FOLLOW_UP, own) == expected


def test_a_new_subject_moves_the_session(config, session, tmp_path):
    with gateway(tmp_path, config) as caller:
        texts = (FOLLOW_UP, TRAVEL, FOLLOW_UP, BILLING, FOLLOW_UP)
        found = [agent_for(caller, text, session) for text in texts]
    assert found == ["general", "travel", "travel", "billing", "billing"]


def test_a_disowned_follow_up_becomes_feedback_in_its_context(config, session, tmp_path):
    with gateway(tmp_path, config) as caller:
        agent_for(caller, TRAVEL, session)
        assert (
            agent_for(caller, FOLLOW_UP, session | {"travel": {"raise": "not mine"}}) == "billing"
        )
        row = json.loads(eventually(lambda: caller.get("/v1/feedback").text))
    assert (row["current_agent"], row["agent"]) == ("travel", "billing")


def test_both_protocols_share_a_session(caller, join, session):
    client = join()

    def agent_by_intent(text):
        fields = {"session_id": session["session_id"], "payload": {"context": {"user_id": "ann"}}}
        client.request(text, given={}, kind="intent", **fields)
        return client.outcome()["by"]

    assert agent_by_intent(TRAVEL) == agent_by_intent(FOLLOW_UP) == "travel"
    assert agent_for(caller, FOLLOW_UP, session) == "travel"


def test_a_session_outlives_a_restart_and_then_expires(config, session, tmp_path):
    with gateway(tmp_path, config) as first:
        agent_for(first, TRAVEL, session)
    # With no keys, a session is stored as a release stored it.
    config |= {"api_keys": ["key"]}
    with gateway(tmp_path, config) as second:
        assert agent_for(second, FOLLOW_UP, session) == "travel"
        write_config(tmp_path, config | {"retention_days": 0.1 / 86_400})
        # A follow-up renews the session, so each try comes after it has expired.
        eventually(lambda: time.sleep(0.2) or agent_for(second, FOLLOW_UP, session) == "general")


def test_replicas_share_a_session(config, session, tmp_path):
    with (
        redis(tmp_path) as daemon,
        gateway(tmp_path, config | {"state": daemon.url}) as here,
        gateway(tmp_path, config | {"state": daemon.url}) as there,
    ):
        assert agent_for(here, TRAVEL, session) == "travel"
        assert agent_for(there, FOLLOW_UP, session) == "travel"
