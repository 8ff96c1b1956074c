import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from websockets import InvalidStatus

from agent_reach.gateway.broker.agents import parse_registration
from tests.support.processes import eventually
from tests.support.reach import with_time_enough
from tests.support.wire import Raw


def code(frame):
    return frame["error"]["data"]["code"]


def served(client, agents, *request, **options):
    """Whichever agent gets the task answers it."""
    client.request(*request, **options)
    while not (asked := [agent for agent in agents if agent.is_waiting()]):
        assert not client.is_waiting(), client.next()
        time.sleep(0.002)
    asked[0].answer(asked[0].next())
    return client.outcome()


def test_accepting_stops_the_timeout_and_progress_reaches_the_caller(join, caller):
    def accept(limit_ms):
        agent, client = join(), join()
        options = {"timeout_ms": limit_ms, "trace_id": "t", "session_id": "s"}
        task_id = client.request(agent.id, ["any", 1], kind="agent", **options)
        request = agent.next()
        agent.notify("TASK_ACCEPTED", {"task_id": task_id})
        if client.next().get("method") != "TASK_ACCEPTED":
            return None
        time.sleep(limit_ms / 1000 + 0.1)
        return agent, client, task_id, request

    agent, client, task_id, request = with_time_enough(accept)
    sent = request["params"]
    assert (sent["payload"]["input_data"], sent["trace_id"], sent["source"]) == (
        ["any", 1],
        "t",
        client.id,
    )
    agent.notify("TASK_PROGRESS", {"task_id": task_id, "progress": 50})
    agent.answer(request)
    assert client.next()["params"]["payload"]["progress"] == 50
    assert client.outcome() == agent.id
    assert caller.get(f"/v1/tasks/{task_id}").json()["status"] == "succeeded"


def test_each_transport_reaches_the_other(join, caller):
    agent, client = join(works=True), join()
    client.request("billing", {"text": "hi"}, kind="agent")
    assert client.outcome()["summary"] == "billing: hi"
    client.request(None, {"text": "hotel flight taxi"}, kind="intent")
    assert client.outcome()["by"] == "travel"
    with ThreadPoolExecutor() as pool:
        for route in ({"target_agent": agent.id}, {"capability": join.work}):
            answer = pool.submit(caller.reach, **route)
            agent.answer(agent.next())
            assert answer.result().json()["output"] == agent.id


def test_traits_filter_and_an_update_leaves_running_tasks_alone(join):
    chinese, english = (
        join(works=True, tags={"language": language}) for language in (["zh", "yue"], "en")
    )
    client, wanted = join(), {"required_traits": {"language": "zh"}}
    client.request(join.work, target=wanted)
    running = chinese.next()
    chinese.ask("UPDATE_META", {"tags": {"language": "fr"}})
    client.request(join.work, target=wanted)
    assert client.outcome() == "TRAIT_MISMATCH"
    chinese.answer(running)
    assert client.outcome() == chinese.id
    assert english.is_quiet()
    client.request("absent")
    assert client.outcome() == "AGENT_NOT_FOUND"


def test_the_strategies(join):
    client, heavy, light = join(), join(works=True, preferred_weight=9), join(works=True)
    both = [heavy, light]
    shares = Counter(
        served(client, both, join.work, target={"strategy": "random"}) for _ in range(150)
    )
    assert 2 <= shares[light.id] <= 35
    heavy.ask("UPDATE_META", {"preferred_weight": 1})
    assert len({served(client, both, join.work, session_id=join.work) for _ in range(15)}) == 1
    client.request(heavy.id, kind="agent")
    heavy.next()
    assert {served(client, both, join.work) for _ in range(15)} == {light.id}


def test_tasks_past_the_limit_queue_in_order(join, caller):
    agent, client = join(works=True, max_concurrency=1), join()
    client.request(join.work, 0)
    first = agent.next()
    client.request(join.work, "impatient", timeout_ms=100)
    assert client.outcome() == "AGENT_BUSY"

    def queued():
        return next(a for a in caller.get("/v1/agents").json()["agents"] if a["id"] == agent.id)[
            "queued"
        ]

    for number in (1, 2, 3, 4):
        eventually(lambda earlier=number - 1: queued() == earlier)
        client.request(join.work, number)
    assert client.outcome() == "AGENT_BUSY"
    assert agent.is_quiet()
    agent.answer(first)
    for number in (1, 2, 3):
        agent.answer(request := agent.next())
        assert request["params"]["payload"]["input_data"] == number


def test_no_retry_unless_asked_and_then_with_the_same_task_id(join):
    agent, client = join(works=True), join()
    task_id = client.request(join.work, timeout_ms=200)
    assert (agent.next()["method"], client.outcome()) == ("TASK_REQUEST", "RESPONSE_TIMEOUT")
    stop = agent.next()["params"]["payload"]
    assert (stop["code"], stop["task_id"]) == ("TASK_CANCELLED", task_id)
    assert agent.is_quiet()

    def answer_the_retry(limit_ms):
        agent, once_more = join(), {"max_retries": 1, "base_delay_ms": 1}
        task_id = client.request(
            agent.id, kind="agent", timeout_ms=limit_ms, retry_policy=once_more
        )
        first, second = agent.next(), agent.next()
        assert (first["id"], second["id"]) == (task_id, task_id)
        agent.answer(second)
        return None if (outcome := client.outcome()) == "RESPONSE_TIMEOUT" else outcome == agent.id

    assert with_time_enough(answer_the_retry)


def test_a_task_moves_on_from_an_agent_that_has_gone_only_if_it_may(join):
    client = join()
    for retries, expected in [(0, "AGENT_FAILED"), (1, "spare")]:
        doomed = join(works=True)
        client.request(join.work, retry_policy={"max_retries": retries, "base_delay_ms": 1})
        doomed.next()
        with join(works=True) as spare:
            doomed.socket.close()
            if retries:
                spare.answer(spare.next())
            assert client.outcome() == expected.replace("spare", spare.id)


def test_an_exclusive_task_locks_its_session(join):
    agent, client = join(works=True), join()
    client.request(join.work, session_id=join.work, exclusive=True)
    exclusive = agent.next()
    client.request(join.work, session_id=join.work)
    assert client.outcome() == "SESSION_LOCKED"
    assert served(client, [agent], join.work, session_id="another") == agent.id
    agent.answer(exclusive)
    client.outcome()
    assert served(client, [agent], join.work, session_id=join.work) == agent.id


def test_a_breaker_opens_and_closes_and_an_operator_takes_an_agent_out(join, caller):
    agent, client = join(works=True), join()
    for _ in range(3):
        client.request(join.work)
        agent.answer(agent.next(), success=False)
        assert client.outcome() == "AGENT_FAILED"
    assert {"breaker_open"} == {
        alert["kind"]
        for alert in caller.get("/v1/alerts").json()["alerts"]
        if alert["subject"] == agent.id
    }

    def outcome(success):
        client.request(join.work)
        eventually(lambda: agent.is_waiting() or client.is_waiting())
        if agent.is_waiting():
            agent.answer(agent.next(), success)
        return client.outcome()

    # If it has closed meanwhile, one more failure opens it again.
    eventually(lambda: outcome(success=False) == "CIRCUIT_BREAKER_OPEN")
    eventually(lambda: outcome(success=True) == agent.id)
    for name in (agent.id, "plain"):
        caller.put(f"/v1/suspensions/{name}")
        assert caller.reach(target_agent=name).json()["error"]["code"] == "CIRCUIT_BREAKER_OPEN"
        caller.delete(f"/v1/suspensions/{name}")
    assert served(client, [agent], join.work) == agent.id


def test_a_capability_file_cannot_claim_anothers_names():
    file = {"name": "a", "aliases": ["billing"], "replaces": ["travel"]}
    taken = parse_registration({"id": "a", "capability_file": file}).capability_file
    assert (taken["aliases"], taken["replaces"]) == ((), ())


def test_nobody_takes_anothers_id_or_task(join, caller):
    agent, client, thief = join(works=True, instance="secret"), join(), join()
    with Raw(caller.server.url) as other, Raw(caller.server.url, "agent-key") as keyed:
        for fields in (
            {"id": agent.id, "instance": "guess"},
            {"id": "billing"},
            {"id": "x", "capability_file": {"name": agent.id}},
        ):
            assert code(other.ask("REGISTER", fields)) == "AGENT_ID_TAKEN"
        assert code(other.ask("REGISTER", {"id": "guarded-1"})) == "FORBIDDEN"
        assert code(keyed.ask("REGISTER", {"id": "unguarded"})) == "FORBIDDEN"
        keyed.register(id="guarded-1").request(join.work, payload={"context": {"user_id": "ann"}})
        assert keyed.outcome() == "FORBIDDEN"
    assert (
        caller.get("/v1/agents", headers={"Authorization": "Bearer agent-key"}).status_code == 403
    )
    assert "secret" not in caller.get("/v1/agents").text
    assert code(thief.ask("UPDATE_META", {"id": agent.id})) == "FORBIDDEN"
    task_id = client.request(join.work)
    request = agent.next()
    assert (
        code(thief.ask("TASK_RESPONSE", {"task_id": task_id, "success": True})) == "TASK_NOT_YOURS"
    )
    thief.request(join.work, payload={"task_id": task_id})
    assert thief.outcome() == "DUPLICATE_TASK"
    agent.answer(request)
    assert client.outcome() == agent.id
    with pytest.raises(InvalidStatus, match="401"):
        Raw(caller.server.url, "wrong")


def test_a_callback_waits_for_its_caller_to_come_back(join, caller):
    agent = join(works=True)
    with join() as client:
        task_id = client.request(join.work, payload={"callback": "local://app/done"})
        assert client.next()["result"]["message_type"] == "TASK_ACCEPTED"
    agent.answer(agent.next())
    eventually(lambda: caller.get(f"/v1/tasks/{task_id}").json()["webhook"] == "pending")
    again = join(id=client.id)
    result = again.next()
    assert (
        result["params"]["payload"].items()
        >= {"callback": "local://app/done", "output_data": agent.id}.items()
    )
    again.answer(result)
    eventually(lambda: caller.get(f"/v1/tasks/{task_id}").json()["webhook"] == "delivered")
