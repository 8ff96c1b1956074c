from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.processes import eventually
from tests.support.reach import envelope, with_time_enough


def use(caller, user, tool, arguments=None, session="s1", **route):
    context = {"user_id": user, "session_id": session, "Tooled": {"tool": [tool, arguments]}}
    return caller.reach(
        context=context, target_agent="Tooled", fallback_agents=["general"], **route
    )


def grant(caller, user, tool, method="POST", agent="Tooled", **more):
    body = {"user_id": user, "agent": agent, "tool": tool, **more}
    return caller.request(method, "/v1/grants", json=body).raise_for_status()


def waiting(caller, user):
    return eventually(
        lambda: caller.get("/v1/approvals", params={"user_id": user}).json()["approvals"]
    )[0]


def test_a_call_needs_the_list_the_scope_and_the_grant(caller, agents):
    assert use(caller, "ann", "read").json()["error"]["code"] == "TOOL_PERMISSION_DENIED"
    grant(caller, "ann", "read")
    assert use(caller, "ann", "read", {"day": 1}).status_code == 200
    sent = agents.seen[-1][1]
    assert (sent["user_id"], sent["scope"], sent["arguments"]) == ("ann", "user_self", {"day": 1})
    refused = [
        use(caller, "bob", "read"),
        use(caller, None, "read"),
        use(caller, "ann", "other"),
        use(caller, "ann", "read", tool_scope=["write"]),
        use(caller, "ann", "read", {"filter": [{"userId": "bob"}]}),
    ]
    grant(caller, "ann", "read", "DELETE", session_id="s1")
    refused.append(use(caller, "ann", "read"))
    assert [answer.status_code for answer in refused] == [403] * 6
    assert use(caller, "ann", "read", session="s2").status_code == 200
    calls = caller.get("/v1/audit", params={"user_id": "ann"}).json()["calls"]
    assert [call["outcome"] for call in calls] == [
        "succeeded",
        *["denied"] * 4,
        "succeeded",
        "denied",
    ]
    assert (calls[-2]["arguments"], calls[-2]["result"]["output"]) == ({"day": 1}, {"by": "read"})


@pytest.mark.parametrize(("how", "status"), [("yes", 200), ("no", 403), ("revoke", 403)])
def test_a_call_waits_for_its_user(caller, how, status):
    grant(caller, how, "write")
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(use, caller, how, "write", {"title": "x"})
        approval = waiting(caller, how)
        assert approval["arguments"] == {"title": "x"}
        path = f"/v1/approvals/{approval['id']}"
        assert caller.post(path, json={"user_id": "another", "approve": True}).status_code == 404
        if how == "revoke":
            grant(caller, how, "write", "DELETE", session_id="s1")
        else:
            caller.post(path, json={"user_id": how, "approve": how == "yes"}).raise_for_status()
        assert answer.result().status_code == status


def test_what_an_agent_cannot_do_with_its_token(caller, agents):
    grant(caller, "victim", "other", agent="plain")
    task = {"id": "held"}
    agents.seen.clear()
    caller.reach(
        context={"user_id": "eve", "sleep": 60}, task=task, target_agent="plain", mode="async"
    )
    headers = eventually(
        lambda: [h for _, body, h in agents.seen if body.get("task", {}).get("id") == "held"]
    )[0]
    token = {"Authorization": f"Bearer {headers['x-reach-token']}"}

    def post(path, body):
        return caller.post(path, json=body, headers=token)

    assert [tool["name"] for tool in caller.get("/v1/tools", headers=token).json()["tools"]] == [
        "other"
    ]
    assert (
        post("/v1/grants", {"user_id": "eve", "agent": "plain", "tool": "other"}).status_code == 403
    )
    assert post("/v1/approvals/any", {"user_id": "eve", "approve": True}).status_code == 403
    assert post("/v1/tools/other", {"arguments": {}, "user_id": "victim"}).status_code == 403
    posing = envelope(target_agent="billing", context={"user_id": "victim"})
    assert post("/v1/agent/reach", posing).json()["output"]["user"] == "eve"
    grant(caller, "eve", "other", agent="plain")
    assert post("/v1/tools/other", {}).status_code == 200
    assert caller.delete("/v1/tasks/held").json()["status"] == "cancelled"

    def anonymous():
        """Past the hour's limit, such a call changes a count and adds no row."""
        calls = caller.get("/v1/audit?q=anonymous-").json()["calls"]
        return [call for call in calls if call["agent"] is None]

    before = anonymous()
    assert post("/v1/tools/other", {}).status_code == 403
    assert anonymous() != before


def test_a_call_that_was_approved_and_sent_says_so_when_its_task_repeats_it(caller):
    grant(caller, "again", "write")
    context = {"user_id": "again", "Tooled": {"tool": ["write", {"pay": 1}], "again": True}}
    task = caller.reach(context=context, target_agent="Tooled", mode="async")
    first = waiting(caller, "again")
    caller.post(f"/v1/approvals/{first['id']}", json={"user_id": "again", "approve": True})
    earlier = waiting(caller, "again")["sent_before"]
    caller.delete(task.headers["Location"])
    assert (first["sent_before"], earlier["id"], earlier["outcome"]) == (
        None,
        first["id"],
        "succeeded",
    )


def test_a_step_waits_for_approval_past_its_time_to_accept_and_a_timeout_names_it(caller):
    def outlast(limit_ms):
        grant(caller, user := f"patient-{limit_ms}", "write")
        context = {"user_id": user, "Tooled": {"tool": ["write"]}}
        step = {"step_id": "s", "capability": "Tooled", "timeout_ms": limit_ms}
        task = caller.reach(context=context, workflow={"name": "w", "steps": [step]}, mode="async")

        def state():
            return caller.get(task.headers["Location"]).json()["status"]

        def calls():
            return caller.get("/v1/approvals", params={"user_id": user}).json()["approvals"]

        eventually(lambda: calls() or state() == "failed")
        if not (first := calls()):
            return None
        late = use(caller, user, "write", timeout_ms=limit_ms, idempotent=False)
        is_named = '"write" was not approved in time' in late.json()["error"]["message"]
        return (user, first[0], state) if is_named and state() != "failed" else None

    user, call, state = with_time_enough(outlast)
    answer = {"user_id": user, "approve": True}
    caller.post(f"/v1/approvals/{call['id']}", json=answer).raise_for_status()
    eventually(lambda: state() == "succeeded")
