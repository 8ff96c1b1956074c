"""Dialects that have no Python client to send them, and the fields that all dialects share."""

import gzip
import json
from urllib.parse import quote

import pytest

from gateway_plugin.backend import parse_body
from router_model import RequestError, RouteRequest
from router_model.schema.request import Turn, messages_of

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
        request, _ = parse_body(form)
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


CHAT = {"model": "m", "messages": [TURN]}
IDS = {"user_id": "u", "session_id": "s"}
A2A_MESSAGE = {"role": "user", "parts": [{"text": ASK}], "contextId": "s"}
WITH_IDS = {
    "own": {"text": ASK, **IDS},
    "own-context": {"text": ASK, "context": IDS},
    "chat": CHAT | {"user": "u", "metadata": {"session_id": "s"}},
    "chat-with-no-model": {"messages": [TURN], "user": "u", "metadata": {"session_id": "s"}},
    "responses": {"input": ASK, "safety_identifier": "u", "conversation": {"id": "s"}},
    "anthropic": {"messages": [TURN], "system": "x", "metadata": IDS},
    "bedrock": {"messages": [TURN], "requestMetadata": IDS},
    "gemini": {"contents": ASK, "labels": IDS},
    "adk": BODIES["adk"] | {"userId": "u"},
    "vercel": USE_CHAT | {"userId": "u"},
    "langgraph": {
        "input": {"messages": ASK},
        "config": {"configurable": {"thread_id": "s", "user_id": "u"}},
    },
    "span": BODIES["span"] | {"user.id": "u"},
    "a2a": {"params": {"message": A2A_MESSAGE, "metadata": {"user_id": "u"}}},
    "envelope": {"task": {"input": ASK, "context": IDS}},
}


@pytest.mark.parametrize("body", WITH_IDS.values(), ids=WITH_IDS)
def test_each_dialect_names_its_user_and_session_and_carries_options(body):
    request = RouteRequest.parse(body | {"options": ["a", "b"], "incumbent": "a"})
    assert (request.user_id, request.session_id) == ("u", "s")
    assert (request.options, request.incumbent) == (["a", "b"], "a")


def test_our_own_field_wins_and_a_vendors_field_of_our_name_is_left_alone():
    body = CHAT | {"user_id": 7, "user": "other", "options": {"temperature": 0}}
    request = RouteRequest.parse(body)
    assert (request.user_id, request.options) == ("7", None)
    assert RouteRequest.parse(CHAT | {"options": [{"size": 2}]}).options is None
    assert RouteRequest.parse(CHAT | {"user": {"name": "x"}}).user_id is None


def test_an_envelopes_system_prompt_is_not_context():
    task = {"input": {"text": ASK, "system": "private", "amount": 3}}
    assert RouteRequest.parse({"task": task}).context == {"task": {"input": {"amount": 3}}}


NAME = "五月 账单.pdf"
FILE_PARTS = {
    "openai": {"type": "file", "file": {"filename": NAME, "file_data": "AA=="}},
    "responses": {"type": "input_file", "filename": NAME, "file_data": "AA=="},
    "responses-url": {"type": "input_file", "file_url": f"https://x.test/a/{quote(NAME)}?k=a/b.c"},
    "anthropic": {"type": "document", "title": NAME, "source": {"type": "text", "data": RESULT}},
    "bedrock": {"document": {"name": NAME, "format": "pdf", "source": {"bytes": "AA=="}}},
    "gemini": {"inlineData": {"displayName": NAME, "data": "AA=="}},
    "gemini-uri": {"file_data": {"file_uri": f"gs://bucket/{NAME}"}},
    "langchain": {"type": "file", "base64": "AA==", "extras": {"filename": NAME}},
    "vercel": {"type": "file", "filename": NAME, "url": "data:application/pdf;base64,AA=="},
    "span": {"type": "uri", "modality": "document", "uri": f"s3://bucket/{NAME}"},
    "a2a-0.3": {"kind": "file", "file": {"name": NAME, "bytes": "AA=="}},
    "a2a-1.0": {"raw": "AA==", "filename": NAME},
}


@pytest.mark.parametrize("part", FILE_PARTS.values(), ids=FILE_PARTS)
@pytest.mark.parametrize("text", [ASK, ""])
def test_a_files_name_is_read_with_or_without_words(part, text):
    request = RouteRequest(messages=[{"role": "user", "content": [text, part]}])
    assert request.turns() == (Turn(text, attachments=(NAME,)),)
    assert not request.ends_without_words()
    for sent_on in (request.model_dump(), {"messages": messages_of(request.turns())}):
        assert RouteRequest.parse(sent_on).turns() == request.turns()


def test_an_envelope_lists_its_attachments():
    task = {"input": {"text": ASK, "attachments": ["a.pdf", {"name": "b.pdf", "data": "AA=="}]}}
    assert RouteRequest.parse({"task": task}).turns() == (Turn(ASK, True, ("a.pdf", "b.pdf")),)


@pytest.mark.parametrize(
    "part",
    [
        {"type": "tool_use", "name": "search.web"},
        {"type": "search_result", "title": "A page", "source": "https://x.test/a.html"},
        {"type": "file", "url": "data:application/vnd.ms-excel;base64,//a/b.c"},
        {"type": "image", "source": {"type": "url", "url": "https://x.test/a.PNG"}},
        {"fileData": {"fileUri": "https://x.test/files/k3j2"}},
        {"type": "input_file", "file_url": "https://x.test"},
    ],
)
def test_what_is_no_files_name(part):
    assert RouteRequest(messages=[{"role": "user", "content": [part]}]).turns() == ()
