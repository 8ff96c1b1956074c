"""The routes behind the console."""

import hashlib
import time
from uuid import uuid4

import pytest

from tests.support.processes import eventually
from tests.support.reach import with_time_enough

FIRST, SECOND = (f"key-{hashlib.sha256(key).hexdigest()[:10]}" for key in (b"key", b"second-key"))
AS_SECOND = {"Authorization": "Bearer second-key"}
FLOW = {"steps": [{"step_id": "only", "capability": "billing"}]}


def listed(caller, what, **parameters):
    return next(iter(caller.get(f"/v1/{what}", params=parameters).json().values()))


def test_a_failed_task_is_found_under_a_hundred_others(caller):
    mark = uuid4().hex
    failed = caller.reach(f"{mark} 周报", target_agent="down").json()
    saved = caller.reach(mark, target_agent="down", fallback_agents=["plain"]).json()["task_id"]
    others = [caller.reach(mark, target_agent="plain").json()["task_id"] for _ in range(110)]

    def ids(**parameters):
        return [task["task_id"] for task in listed(caller, "tasks", **parameters)]

    assert failed["task_id"] not in ids()
    for wanted in ({"status": "failed"}, {"q": f"周报 {mark.upper()}"}, {"q": "AGENT_FAILED"}):
        assert failed["task_id"] in ids(**wanted)
    assert ids(q=failed["task_id"]) == ids(trace_id=failed["trace_id"]) == [failed["task_id"]]
    assert ids(agent="down", q=mark) == [saved, failed["task_id"]]
    assert ids(agent="dow") == ids(q=f"{mark} protocol_version") == []

    paged, cursor = [], ""
    while cursor is not None:
        page = caller.get("/v1/tasks", params={"q": mark, "limit": 28, "cursor": cursor}).json()
        paged, cursor = [*paged, [task["task_id"] for task in page["tasks"]]], page["next"]
        caller.reach(mark, target_agent="plain")  # a new task shifts no page
    assert len(paged) == 4
    assert [name for page in paged for name in page] == [*others[::-1], saved, failed["task_id"]]


@pytest.mark.parametrize(
    ("query", "status"),
    [("cursor=x", 422), ("status=fialed", 422), (f"q={'x' * 257}", 422), ("before=nan", 200)],
)
def test_odd_parameters(caller, query, status):
    assert caller.get(f"/v1/tasks?{query}").status_code == status


@pytest.mark.parametrize(
    ("decision", "outcome", "by"),
    [
        ("approved", "succeeded", SECOND),
        ("refused", "denied", SECOND),
        ("revoked", "denied", SECOND),
        ("timed_out", "timed_out", None),
        ("cancelled", "cancelled", None),
    ],
)
def test_the_audit_log_says_how_a_wait_ended_and_who_ended_it(caller, decision, outcome, by):
    began = time.time()

    def start(limit_ms=None):
        user = uuid4().hex
        grant = {"user_id": user, "agent": "Tooled", "tool": "write"}
        caller.post("/v1/grants", json=grant)
        context = {"user_id": user, "Tooled": {"tool": ["write", {"id": 1234567890123456789}]}}
        route = {"target_agent": "Tooled", "mode": "async", "timeout_ms": limit_ms}
        path = caller.reach(context=context, **route).headers["Location"]
        if limit_ms is None:
            eventually(lambda: listed(caller, "approvals", user_id=user))
        else:
            eventually(lambda: caller.get(path).json()["ended_at"])
        is_late = limit_ms and "not approved" not in caller.get(path).text
        return None if is_late else (user, grant, path)

    user, grant, path = with_time_enough(start) if decision == "timed_out" else start()
    (call,) = listed(caller, "audit", user_id=user)
    if decision == "revoked":
        caller.request("DELETE", "/v1/grants", json=grant, headers=AS_SECOND)
    elif decision == "cancelled":
        caller.delete(path)
    elif by:
        answer = {"user_id": user, "approve": decision == "approved"}
        caller.post(f"/v1/approvals/{call['id']}", json=answer, headers=AS_SECOND)

    (row,) = eventually(lambda: listed(caller, "audit", outcome=outcome, q=f"{user} 123456789"))
    late = caller.post(f"/v1/approvals/{call['id']}", json={"user_id": user, "approve": True})
    assert late.status_code == 404
    assert (row["approval"]["decision"], row["approval"]["by"]) == (decision, by)
    assert began < row["at"] <= row["approval"]["at"] < time.time()
    assert row["arguments"] == {"id": 1234567890123456789}
    recorded = listed(caller, "actions", q=user, operator=SECOND)
    assert [action["action"][:5] for action in recorded] == [decision[:5]] * bool(by)


def test_calls_with_no_token_cannot_fill_the_audit_log(caller):
    tool = uuid4().hex
    assert {caller.post(f"/v1/tools/{tool}", json={}).status_code for _ in range(40)} == {403}
    rows = [row for row in listed(caller, "audit") if row["tool"] == tool]
    assert len(rows) + rows[0]["result"]["unrecorded"] == 40


def test_a_repeated_change_is_made_and_recorded_once(caller):
    name, began = uuid4().hex, time.time()
    caller.reach(task={"id": name}, context={"sleep": 60}, target_agent="plain", mode="async")
    for headers in (AS_SECOND, {}):
        caller.put(f"/v1/suspensions/{name}", headers=headers).raise_for_status()
        assert caller.delete(f"/v1/tasks/{name}", headers=headers).json()["status"] == "cancelled"
    (agent,) = (agent for agent in listed(caller, "agents") if agent["id"] == name)
    assert agent["suspension"]["by"] == SECOND
    for _ in range(2):
        caller.delete(f"/v1/suspensions/{name}").raise_for_status()
        run = {"task_id": f"run-{name}", "workflow": FLOW | {"name": name}, "input": {}}
        assert caller.post("/v1/workflow-runs", json=run).status_code == 202
    actions = listed(caller, "actions", subject=name)[::-1]
    assert [(row["action"], row["operator"]) for row in actions] == [
        ("take_out", SECOND),
        ("cancel", SECOND),
        ("put_back", FIRST),
        ("run_workflow", FIRST),
    ]
    assert all(began < row["at"] < time.time() for row in actions)


def test_a_save_over_a_workflow_that_was_not_seen_is_a_conflict(caller):
    path = f"/v1/workflows/{uuid4().hex}"

    def save(description, **headers):
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        return caller.put(path, json=FLOW | {"description": description}, headers=headers)

    assert save("first", If_None_Match="*").status_code == 200
    assert save("another first", If_None_Match="*").status_code == 412
    seen = caller.get(path).headers["ETag"]
    assert save("mine", If_Match=f"W/{seen}").json()["version"] == 2
    assert save("theirs", If_Match=seen).json()["error"]["code"] == "WORKFLOW_CONFLICT"
    assert caller.delete(path, headers={"If-Match": seen}).status_code == 412
    assert caller.get(path).json()["description"] == "mine"
    caller.delete(path).raise_for_status()
    assert save("deleted", If_Match=seen).status_code == 412
    assert save("made again").json()["version"] == 1
    assert save("of the same version", If_Match=seen).status_code == 412
    caller.delete(path)


def test_with_no_chat_endpoint_an_errand_of_open_webui_makes_no_task(caller):
    errand = "### Task:\nName this chat.\n<chat_history>\nUSER: hotel\n</chat_history>"
    body = {"messages": [{"role": "user", "content": errand}]}
    made = caller.post("/v1/chat/completions", json=body).json()
    assert made["choices"][0]["message"]["content"] == "{}"
    assert caller.get(f"/v1/tasks/{made['id']}").status_code == 404
