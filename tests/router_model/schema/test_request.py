import json

import pytest

from router_model import RequestError, RouteRequest
from router_model.schema.request import Turn, context_values

ASK, RESULT = "book a room", "invoice 17 is unpaid"
IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AA=="}}


def user(content):
    return {"role": "user", "content": content}


def serialised(name, content):
    path = ["langchain", "schema", "messages", name]
    return {"lc": 1, "type": "constructor", "id": path, "kwargs": {"content": content}}


def turns(*messages):
    """A remote backend sends the parsed request on, so its dump must hold the same turns."""
    request = RouteRequest.parse({"messages": list(messages)})
    sent_on = json.loads(json.dumps(request.model_dump(exclude_none=True)))
    assert RouteRequest.parse(sent_on).turns() == request.turns()
    return request.turns()


WITHOUT_WORDS = {
    "openai": {"role": "tool", "tool_call_id": "c", "content": RESULT},
    "openai-parts": {"role": "tool", "content": [{"type": "text", "text": RESULT}]},
    "openai-object": {"role": "tool", "content": {"text": RESULT}},
    "openai-rows": {"role": "tool", "content": [{"type": 3, "text": [RESULT]}, 7, None]},
    "openai-number": {"role": "function", "name": "count", "content": 17},
    "responses-call": {"type": "function_call", "id": "fc_1", "name": "f", "arguments": "{}"},
    "responses-output": {"type": "function_call_output", "call_id": "c", "output": RESULT},
    "responses-reasoning": {"type": "reasoning", "content": [{"type": "text", "text": RESULT}]},
    "anthropic": user([{"type": "tool_result", "content": [{"type": "text", "text": RESULT}]}]),
    "bedrock": user([{"toolResult": {"toolUseId": "c", "content": [{"text": RESULT}]}}]),
    "gemini": {"role": "user", "parts": [{"functionResponse": {"response": {"text": RESULT}}}]},
    "gemini-function": {"role": "function", "parts": {"functionResponse": {"name": "f"}}},
    "vercel": {"role": "tool", "content": [{"type": "tool-result", "output": {"value": RESULT}}]},
    "vercel-ui": {"role": "user", "parts": [{"type": "tool-search", "output": RESULT}]},
    "langchain": {"type": "tool", "id": None, "tool_call_id": "c", "content": RESULT},
    "langchain-dict": {"type": "tool", "data": {"content": {"text": RESULT}}},
    "langchain-serialised": serialised("ToolMessage", RESULT),
    "image": user([IMAGE]),
    "blank": user(" \n\u200b"),
    "null": user(None),
}


@pytest.mark.parametrize("message", WITHOUT_WORDS.values(), ids=WITHOUT_WORDS)
def test_a_message_with_no_words_of_a_person_is_passed_over(message):
    answer = {"role": "assistant", "content": "Which one?"}
    assert turns(user(ASK), answer, message) == (Turn(ASK),)
    assert turns(user(ASK), message, answer, user("the blue one")) == (
        Turn(ASK),
        Turn("Which one?", by_user=False),
        Turn("the blue one"),
    )
    assert turns(message) == turns(answer, message) == ()


@pytest.mark.parametrize(
    "message",
    [
        user([{"type": "tool_result", "content": RESULT}, {"type": "text", "text": ASK}]),
        user([{"toolResult": {"content": [{"text": RESULT}]}}, {"text": ASK}]),
        {"role": "user", "parts": [{"functionResponse": {"name": "f"}}, {"text": ASK}]},
        {"role": "user", "id": "m1", "parts": [{"type": "text", "text": ASK}]},
        {"type": "message", "role": "user", "content": [{"type": "input_text", "text": ASK}]},
        {"type": "human", "id": "run-1", "content": ASK},
        {"type": "human", "data": {"content": ASK}},
        serialised("HumanMessage", ASK),
    ],
)
def test_the_words_beside_a_tool_result_are_read_in_each_form(message):
    assert turns(message) == (Turn(ASK),)


@pytest.mark.parametrize(
    "message", [user({"text": ASK}), user(17), user([{"text": 17}]), {"content": ASK}, ASK]
)
def test_words_in_no_known_form_are_an_error_and_not_silence(message):
    with pytest.raises(RequestError, match=r"^messages\.0"):
        turns(message)


def test_a_blank_current_agent_is_none():
    assert RouteRequest(text=ASK, current_agent=" ") == RouteRequest(text=ASK, current_agent=None)


@pytest.mark.parametrize("value", [7, 7.0, "7", "7.0", " ７ "])
def test_a_number_in_the_context_is_one_value_however_it_was_saved(value):
    assert context_values({"shop": {"id": value}}, ["shop.id", "tier"]) == (("shop.id", "7"),)
