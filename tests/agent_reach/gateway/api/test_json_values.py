"""Values that JSON allows and some programs cannot hold: half an emoji, long ids and 1e999."""

import json

import pytest

from tests.support.reach import envelope
from tests.support.wire import message

LONG_IDS = [1234567890123456789, -(2**70)]


def strict(response):
    return json.loads(response.content, parse_constant=pytest.fail)


def test_half_an_emoji_from_a_caller_and_from_a_listed_agent(caller):
    sent = envelope(
        "invoice refund payment \ud83d", task={"id": "id \udc00" + envelope()["task"]["id"]}
    )
    answer = caller.post("/v1/agent/reach", content=json.dumps(sent)).json()
    assert answer["output"]["summary"] == "billing: invoice refund payment \ufffd"
    raw = r'{"status": "succeeded", "output": "hi \ud83d \ud83d\ude42 \\ud83d"}'
    answer = caller.reach(target_agent="plain", context={"raw": raw}).json()
    assert answer["output"] == "hi \ufffd 🙂 \\ud83d"


def test_half_an_emoji_between_connected_agents(join):
    agent, client = join(works=True), join()
    for _ in range(4):  # one more than opens its breaker
        client.request(join.work, "hi \ud83d")
        request = agent.next()
        assert request["params"]["payload"]["input_data"] == "hi \ufffd"
        agent.send(id=request["id"], result=message("TASK_RESPONSE", {"output_data": "\ude42!"}))
        assert client.outcome() == "\ufffd!"


def test_a_number_out_of_range_is_never_passed_on(caller, join):
    raw = '{"status": "succeeded", "output": 1e999}'
    assert strict(caller.reach(target_agent="plain", context={"raw": raw}))["status"] == "failed"
    assert caller.reach("Infinity", target_agent="billing").status_code == 200
    body = json.dumps(envelope(task={"input": "HUGE"})).replace('"HUGE"', "-1e999")
    assert caller.post("/v1/agent/reach", content=body).status_code == 400

    agent, client = join(works=True), join()
    client.request(join.work)
    reply = {"id": agent.next()["id"], "result": message("TASK_RESPONSE", {"output_data": "HUGE"})}
    agent.socket.send(json.dumps({"jsonrpc": "2.0"} | reply).replace('"HUGE"', "1e999"))
    assert "out of range" in client.next()["result"]["payload"]["error"]["message"]


def test_a_large_output_that_is_not_json_fails(caller):
    script = {"megabytes": 2, "status": "succeeded", "opening": "[not json, "}
    answer = caller.reach(target_agent="large", context=script | {"closing": "]"}).json()
    assert answer["error"]["message"] == '"large": Its answer is not valid JSON.'


def test_long_ids_pass_a_tool_call_and_its_audit_unchanged(caller, agents):
    user, arguments = LONG_IDS[0], {"orders": LONG_IDS}
    caller.post("/v1/grants", json={"user_id": str(user), "agent": "Tooled", "tool": "read"})
    context = {"user_id": user, "Tooled": {"tool": ["read", arguments]}}
    assert caller.reach(target_agent="Tooled", context=context).json()["output"]["user"] == str(
        user
    )
    assert agents.seen[-1][1]["arguments"] == arguments
    assert str(LONG_IDS).replace(" ", "") in caller.get(f"/v1/audit?user_id={user}").text


def test_long_ids_pass_a_workflow_unchanged(caller, join):
    agent, first = join(works=True), LONG_IDS[0]
    given = {"ids": LONG_IDS, "found": f"$.rows[?@.id == {first}].name"}
    steps = [{"step_id": "a", "capability": join.work, "input_map": given}]
    caller.put(f"/v1/workflows/{join.work}", json={"inputs": ["rows"], "steps": steps})
    assert caller.get(f"/v1/workflows/{join.work}").json()["steps"][0]["input_map"] == given
    rows = [{"id": first + step, "name": step} for step in (-1, 0, 1)]
    caller.reach(task={"input": {"rows": rows}}, workflow=join.work, mode="async")
    agent.answer(request := agent.next())
    assert request["params"]["payload"]["input_data"] == {"ids": LONG_IDS, "found": [0]}
