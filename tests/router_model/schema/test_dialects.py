"""Dialects that have no Python client to send them, and the fields that all dialects share."""

import gzip
import json

import pytest

from gateway_plugin.bodies import read_body
from router_model import RequestError, RouteRequest
from router_model.schema.request import Turn

ASK, RESULT = "book a room", "invoice 17 is unpaid"
TURN = {"role": "user", "content": ASK}
TOOL_PART = {
    "type": "tool-search",
    "toolCallId": "c",
    "state": "output-available",
    "output": RESULT,
}
USE_CHAT = {
    "id": "s",
    "trigger": "submit-message",
    "messages": [
        {"id": "1", "role": "user", "parts": [{"type": "text", "text": ASK}]},
        {"id": "2", "role": "assistant", "parts": [{"type": "step-start"}, TOOL_PART]},
    ],
}
SPAN_MESSAGES = [
    {"role": "user", "parts": [{"type": "text", "content": ASK}]},
    {"role": "assistant", "parts": [{"type": "tool_call", "id": "c", "name": "search"}]},
    {"role": "tool", "parts": [{"type": "tool_call_response", "id": "c", "response": RESULT}]},
]
BODIES = {
    "vercel": USE_CHAT,
    "span": {"gen_ai.input.messages": SPAN_MESSAGES, "gen_ai.conversation.id": "s"},
    "span-string": {
        "gen_ai.input.messages": json.dumps(SPAN_MESSAGES),
        "gen_ai.conversation.id": "s",
    },
    "adk": {"sessionId": "s", "newMessage": {"role": "user", "parts": [{"text": ASK}]}},
    "completions": {"model": "m", "prompt": ASK, "session_id": "s"},
    "envelope": {"task": {"input": {"messages": [TURN]}, "context": {"session_id": "s"}}},
}


@pytest.mark.parametrize("body", BODIES.values(), ids=BODIES)
def test_the_words_the_session_and_our_own_fields_are_read(body):
    ours = {"agents": ["a"], "exclude": ["b"], "current_agent": "a", "context": {"tier": "vip"}}
    sent = json.dumps(body | ours).encode()
    for form in (body | ours, sent, gzip.compress(sent)):
        request, _ = read_body(form)
        assert (request.turns(), request.session_id) == ((Turn(ASK),), "s")
        assert (request.agents, request.exclude, request.current_agent) == (["a"], ["b"], "a")
        assert request.context["tier"] == "vip"


def test_top_k_is_ours_only_where_it_cannot_be_a_sampling_setting():
    assert RouteRequest.parse({"messages": [TURN], "top_k": 5}).top_k == 5
    assert RouteRequest.parse({"text": ASK, "model": "m", "top_k": 5}).top_k == 5
    assert RouteRequest.parse({"messages": [TURN], "max_tokens": 9, "top_k": 5}).top_k == 3


def test_a_malformed_list_is_an_error_and_not_an_open_door():
    with pytest.raises(RequestError, match=r"^agents"):
        RouteRequest.parse({"model": "m", "messages": [TURN], "agents": "a"})
    with pytest.raises(RequestError, match=r"^exclude"):
        RouteRequest(text=ASK).narrowed(exclude="a")


@pytest.mark.parametrize(
    ("own", "operators", "both"),
    [
        (None, None, None),
        (["a"], None, ["a"]),
        (None, ["a"], ["a"]),
        (["a", "b"], ["b", "c"], ["b"]),
        ([], ["a"], []),
        (["a"], [], []),
    ],
)
def test_neither_list_widens_the_other(own, operators, both):
    request = RouteRequest(text=ASK, agents=own, exclude=["x"]).narrowed(operators, ["y"])
    assert (request.agents, request.exclude) == (both, ["x", "y"])
