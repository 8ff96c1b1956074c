import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.support.processes import eventually, run
from tests.support.reach import envelope, gateway, runs, with_time_enough


def tried(answer):
    return [
        (attempt["agent"], attempt["error"] and attempt["error"]["code"])
        for attempt in answer.json()["routing"]["attempts"]
    ]


def code(answer):
    assert answer.json()["status"] == "failed"
    assert "secret" not in answer.text
    return answer.status_code, answer.json()["error"]["code"]


def test_an_agent_with_no_sdk_gets_the_same_envelope(caller, agents):
    sent = envelope(target_agent="plain", agent_role="clerk") | {"trace_id": "我的-1", "extra": 1}
    answer = caller.post("/v1/agent/reach", json=sent).json()
    _, got, headers = agents.seen[-1]
    routing = {"decision_id": None, "candidates": []}
    assert got == sent | {"route": sent["route"] | {"timeout_ms": 30_000}, "routing": routing}
    assert headers["x-trace-id"] == "%E6%88%91%E7%9A%84-1"
    assert "authorization" not in headers
    assert (answer["trace_id"], answer["output"], answer["error"]) == (
        "我的-1",
        {"by": "plain"},
        None,
    )
    assert answer["metrics"]["total_ms"] >= answer["metrics"]["agent_ms"] > 0


def test_intent_rules_and_the_default(caller):
    assert tried(caller.reach("rain snow wind")) == [("天气", None)]
    assert tried(caller.reach("qwv xkcd")) == [("general", None)]
    pinned = caller.reach("rain snow wind", task={"type": "typed"}).json()["routing"]
    assert (pinned["agent"], pinned["decision"]["reason"]) == ("travel", "pinned")
    assert pinned["decision"]["candidates"][0]["agent"] == "天气"


def test_fallbacks_after_a_failure_and_a_timeout(caller):
    scripts = {"billing": {"raise": True}, "travel": {"sleep": 30}}
    route = {"context": scripts, "target_agent": "billing"}

    def attempts(limit_ms):
        others = ["nobody", "travel", "down", "general"]
        found = tried(caller.reach(fallback_agents=others, timeout_ms=limit_ms, **route))
        is_late = any(error == "AGENT_TIMEOUT" and name != "travel" for name, error in found)
        return None if is_late else found

    assert with_time_enough(attempts) == [
        ("billing", "AGENT_FAILED"),
        ("travel", "AGENT_TIMEOUT"),
        ("down", "AGENT_FAILED"),
        ("general", None),
    ]
    once = {"fallback_agents": ["general"], "idempotent": False}
    assert code(caller.reach(**route, **once)) == (502, "AGENT_FAILED")
    assert caller.reach(target_agent="down", **once).json()["output"]["by"] == "general"
    assert code(caller.reach(target_agent="nobody")) == (404, "AGENT_NOT_FOUND")

    def expire(limit_ms):
        context = scripts | {"expires_in": limit_ms / 1000}
        answer = caller.reach(context=context, target_agent="travel", fallback_agents=["general"])
        return answer if tried(answer) else None

    expired = with_time_enough(expire)
    assert (code(expired), len(tried(expired))) == ((504, "AGENT_TIMEOUT"), 1)


def test_not_mine_goes_to_the_next_candidate_and_becomes_feedback(caller, router):
    def labels():
        return run("export", "--store", router.store, cwd=caller.folder).stdout.splitlines()

    earlier = len(labels())  # The router serves each kind of state in turn.
    answer = caller.reach("hotel taxi visa", context={"travel": {"raise": "not mine"}})
    second = answer.json()["routing"]["decision"]["candidates"][1]["agent"]
    assert tried(answer) == [("travel", "NOT_MINE"), (second, None)]
    hint = json.loads(caller.get("/v1/feedback").text.splitlines()[-1])
    assert (hint["agent"], hint["labelled_by"]) == (second, "model")
    [label] = eventually(lambda: labels()[earlier:])
    assert json.loads(label)["agent"] == second


@pytest.mark.parametrize(
    ("raw", "status"),
    [
        ("<html>", 200),
        ("[1]", 200),
        ('{"output": {}}', 200),
        ('{"status": "succeeded", "output": NaN}', 200),
        ('{"status": "succeeded"}', 500),
        ('{"status": "succeeded", "error": {"type": "E", "message": "Traceback:\\n secret"}}', 200),
    ],
)
def test_nonsense_is_never_success(caller, raw, status):
    answer = caller.reach(target_agent="plain", context={"raw": raw, "status": status})
    assert code(answer) == (502, "AGENT_FAILED")


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("{", (400, "INVALID_ENVELOPE")),
        ("[" * 5000, (400, "INVALID_ENVELOPE")),
        (envelope(timeout_ms=-1), (400, "INVALID_ENVELOPE")),
        (envelope(tool_scope={"a": 1}), (400, "INVALID_ENVELOPE")),
        (envelope() | {"protocol_version": "9"}, (400, "UNSUPPORTED_VERSION")),
        (envelope("x" * 100_000), (413, "BODY_TOO_LARGE")),
    ],
    ids=range(6),
)
def test_bad_envelopes(caller, body, expected):
    content = body if isinstance(body, str) else json.dumps(body)
    assert code(caller.post("/v1/agent/reach", content=content)) == expected


def test_a_repeated_task_runs_once(caller):
    sent = envelope(target_agent="billing", context={"billing": {"sleep": 0.3}})
    with ThreadPoolExecutor() as pool:
        answers = list(pool.map(lambda _: caller.post("/v1/agent/reach", json=sent).json(), "abc"))
    assert (
        answers[0] == answers[1] == answers[2] == caller.post("/v1/agent/reach", json=sent).json()
    )
    assert runs[sent["task"]["id"], "billing"] == 1
    assert code(caller.reach("other", task={"id": sent["task"]["id"]})) == (409, "DUPLICATE_TASK")
    unkeyed = caller.post("/v1/agent/reach", json=sent, headers={"Authorization": "Bearer no"})
    assert code(unkeyed) == (401, "UNAUTHORIZED")


def test_users_keep_their_version_past_a_dead_instance(caller):
    def version(user):
        return caller.reach(target_agent="versions", context={"user_id": user}).json()["output"][
            "by"
        ]

    versions = [version(user) for user in range(30)]
    assert set(versions) == {"a", "b"}
    assert versions == [version(user) for user in range(30)]
    assert version("u-beta") == "beta"


def test_parts_are_merged_and_one_may_fail(caller):
    text = "invoice refund payment and then hotel flight taxi"
    output = caller.reach(text).json()["output"]
    assert (
        output["summary"]
        == "[travel] travel: hotel flight taxi\n[billing] billing: invoice refund payment"
    )
    assert (output["by"], output["user"]) == (["travel", "billing"], None)
    with_the_default = {name: {"raise": True} for name in ("travel", "general")}
    half = caller.reach(text, context=with_the_default).json()
    assert [part["status"] for part in half["output"]["parts"]] == ["failed", "succeeded"]
    assert (half["status"], half["metrics"]["failed_parts"]) == ("succeeded", 1)
    assert len(tried(caller.reach(text, split=False))) == 1


def test_calls_between_agents(caller):
    def calling(*call):
        return caller.reach(
            target_agent="general", context={"user_id": "u", "general": {"call": call}}
        )

    assert calling("Tooled", "hi").json()["output"]["result"]["user"] == "u"
    assert code(calling("billing", "hi")) == (403, "CALL_PERMISSION_DENIED")
    assert code(calling("general", "hi")) == (508, "CALL_LOOP")
    assert code(calling("Tooled", {"script": {"call": ["general", "hi"]}})) == (508, "CALL_LOOP")


def test_a_large_output_comes_by_reference_and_is_never_held(caller):
    def peak():
        status = Path(f"/proc/{caller.server.process.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) / 1024

    before = peak()
    output = caller.reach(
        target_agent="large", context={"megabytes": 100, "status": "succeeded"}
    ).json()["output"]
    assert len(caller.get(output["$ref"]).json()["text"]) == 100 * 2**20 == output["bytes"] - 13
    assert peak() - before < 40
    failed = caller.reach(target_agent="large", context={"megabytes": 2, "status": "failed"})
    assert code(failed) == (502, "AGENT_FAILED")
    assert code(caller.get("/v1/objects/..")) == (404, "NOT_FOUND")


def test_one_trace_through_router_agent_and_tool(caller, agents, router, caplog):
    caller.post("/v1/grants", json={"user_id": "tracer", "agent": "Tooled", "tool": "read"})
    call = ["Tooled", {"script": {"tool": ["read"]}}]
    trace_id = caller.reach(
        "qwv private", context={"user_id": "tracer", "general": {"call": call}}
    ).json()["trace_id"]
    spans = caller.get(f"/v1/traces/{trace_id}").json()["spans"]
    assert [(span["depth"], span["name"]) for span in spans] == [
        (0, "task"),
        (1, "route"),
        (1, "agent"),
        (2, "task"),
        (3, "agent"),
        (4, "tool"),
    ]
    assert agents.seen[-1][2]["traceparent"].startswith(f"00-{trace_id[3:]}-")
    assert caplog.text.count(f"[{trace_id}] working on") == 2
    for log in (router.log, caller.server.log):
        eventually(lambda log=log: trace_id in log.read_text())
        assert "private" not in log.read_text()
    assert (
        "source=default reason="
        in run("trace", trace_id, cwd=caller.folder, **caller.storage).stdout
    )


def test_a_clients_tag_fires_no_match_rule_on_the_ask(agents, tmp_path):
    config = {name: {"endpoint": f"{agents.url}/plain/{name}"} for name in ("desk", "other")}
    config["desk"]["match_rules"] = [{"field": "$ask", "word": "refund"}]
    with gateway(tmp_path, {"default_agent": "other", "agents": config}) as caller:
        assert tried(caller.reach("a refund")) == [("desk", None)]
        tagged = "<system-reminder>a refund</system-reminder> hello"
        assert tried(caller.reach(tagged)) == [("other", None)]
