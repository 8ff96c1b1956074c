import gzip
import json
from urllib.parse import quote

import pytest

from tests.support.processes import http, service

ASK = "rain snow wind"
TURN = {"role": "user", "content": ASK}
PARTS = {"parts": [{"kind": "text", "text": ASK}, {"kind": "data", "data": {}}], "messageId": "m"}
ENVELOPE = {"task": {"id": "1", "input": {"messages": [TURN]}}, "route": {"target_agent": "travel"}}


@pytest.mark.parametrize(
    "body",
    [
        {"model": "m", "messages": [TURN], "top_k": 0},
        {"model": "m", "input": ASK, "instructions": "invoice refund tax"},
        {
            "model": "m",
            "input": [
                {"role": "user", "content": [{"type": "input_text", "text": ASK}]},
                {"type": "function_call_output", "output": "invoice"},
            ],
        },
        {
            "model": "m",
            "system": "invoice",
            "messages": [
                TURN,
                {"role": "user", "content": [{"type": "tool_result", "content": "invoice"}]},
            ],
        },
        {
            "jsonrpc": "2.0",
            "method": "message/send",
            "params": {"message": PARTS | {"role": "user"}},
        },
        {"message": {"role": "ROLE_USER", "parts": [{"text": ASK}]}},
        {"text": ASK, "threshold": 1},
        ENVELOPE,
    ],
    ids=["chat", "responses", "items", "anthropic", "a2a", "a2a-rest", "threshold", "envelope"],
)
def test_each_kind_of_body(fixed_service, body):
    url, own = f"{fixed_service.url}/gateway/v1/any", {"x-agent": "travel"}
    headers = http.request("GET", url, content=json.dumps(body), headers=own).headers
    assert (headers["x-agent"], headers["x-agent-source"]) == (quote("天气"), "model")
    assert float(headers["x-agent-confidence"]) > 0.5
    assert not {"x-agent-degraded", "x-accel-redirect"} & headers.keys()


@pytest.mark.parametrize(
    ("body", "agent", "cause"),
    [
        (b"", "general", "unreadable_body"),
        (b'"{\\"text\\": \\"rain\\"}"', "general", "unreadable_body"),
        (b'{"messages": [{"ro', "general", "unreadable_body"),
        (b" " * 3_000_000, "general", "body_too_large"),
        (gzip.compress(b" " * 3_000_000, mtime=0), "general", "body_too_large"),
        (gzip.compress(b" " * 3_000_000, mtime=1)[:-4] + bytes(4), "general", "unreadable_body"),
        (
            json.dumps({"message": {"taskId": "1", "parts": [{"text": "rain zz-1"}]}}),
            "billing",
            "a2a_task",
        ),
    ],
    ids=["empty", "string", "cut", "large", "gzip-large", "gzip-false-size", "a2a-task"],
)
def test_the_rules_decide_what_the_model_cannot(fixed_service, body, agent, cause):
    answer = http.post(f"{fixed_service.url}/gateway", content=body)
    assert (answer.status_code, answer.headers["x-agent"], answer.headers["x-agent-degraded"]) == (
        200,
        agent,
        cause,
    )


def test_a_key_of_its_own_and_a_trusted_target(fixed_model):
    with service(fixed_model, "--trust-target", REACH_API_KEYS="k") as started:
        url, theirs = f"{started.url}/gateway", {"Authorization": "Bearer the-agents-key"}
        assert http.post(url, json=ENVELOPE, headers=theirs).status_code == 401
        headers = http.post(url, json=ENVELOPE, headers=theirs | {"X-Reach-Key": "k"}).headers
        tenant = {"X-Reach-Key": "k", "X-Reach-Exclude": "travel"}
        assert http.post(url, json=ENVELOPE, headers=tenant).headers["x-agent"] == quote("天气")
    assert (headers["x-agent"], headers["x-agent-source"]) == ("travel", "target")


def test_a_follow_up_stays_with_the_current_agent(fixed_service):
    body = {
        "model": "m",
        "messages": [{"role": "user", "content": "👍"}],
        "current_agent": "travel",
    }
    headers = http.post(f"{fixed_service.url}/gateway", json=body).headers
    assert (headers["x-agent"], headers["x-agent-source"]) == ("travel", "model")


WEATHER = quote("天气")


@pytest.mark.parametrize(
    ("lines", "own", "agent"),
    [
        ([("X-Reach-Agents", f"travel, {WEATHER}")], {}, WEATHER),
        ([("X-Reach-Agents", "天气".encode())], {}, WEATHER),
        ([("X-Reach-Agents", "")], {}, WEATHER),
        ([("X-Reach-Agents", "travel,general")], {}, "general"),
        ([("X-Reach-Agents", "travel")], {}, "-"),
        ([("X-Reach-Agents", "travel")], {"agents": ["天气"]}, "-"),
        ([("X-Reach-Agents", "travel"), ("X-Reach-Agents", WEATHER)], {}, "-"),
        ([("X-Reach-Agents", "," * 20_000 + WEATHER)], {}, "-"),
        ([("X-Reach-Exclude", WEATHER)], {"exclude": []}, "general"),
        ([("X-Reach-Exclude", WEATHER)], {"exclude": ["general"]}, "-"),
        ([("X-Reach-Agents", "travel")], {"messages": "unreadable"}, "-"),
        ([], {"agents": ["travel"], "threshold": 0}, "-"),
    ],
)
def test_a_proxys_lists_and_the_bodys_both_hold(fixed_service, lines, own, agent):
    body = {"model": "m", "messages": [TURN]} | own
    answer = http.post(f"{fixed_service.url}/gateway", json=body, headers=lines)
    assert answer.headers["x-agent"] == agent
