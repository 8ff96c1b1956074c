"""The message reader: a body is refused with `RequestError`, or read the same when sent on."""

import json

from benchmarks.fuzz.json_mutator import JsonMutator
from gateway_plugin.backend import parse_body
from router_model import RequestError, RouteRequest
from router_model.schema.identity import correction_key
from serving.store.stored_request import to_stored

_TEXT = {"type": "text", "text": "雨 rain"}
_CHAT = [
    {"role": "system", "content": "be brief"},
    {"role": "user", "content": [_TEXT, {"type": "image_url"}]},
    {"role": "assistant", "content": None},
    {"role": "tool", "content": {"rows": 1}},
]
_OTEL = [{"role": "user", "parts": [{"type": "text", "content": "rain"}]}]
_A2A = {"role": "ROLE_USER", "parts": [_TEXT], "taskId": "t", "contextId": "c", "metadata": {}}
_GUARDED = {"guardContent": {"text": {"text": "a", "qualifiers": ["grounding_source"]}}}
_DUMPED = {"id": ["langchain", "HumanMessage"], "kwargs": {"content": "a"}}
SEEDS = [
    json.dumps(body).encode()
    for body in (
        {"text": "a", "top_k": 2, "split": True, "explain": False, "context": {"a": 1}},
        {"text": "a", "agents": ["b"], "exclude": ["c"], "threshold": 0.5, "current_agent": "b"},
        {"model": "m", "messages": _CHAT, "user": "u", "session_id": "s"},
        {"model": "m", "prompt": "<p>a</p>", "metadata": {"user_id": 7}, "options": ["b"]},
        {"contents": [{"fileData": {"fileUri": "gs://b/a%20b.pdf"}}, {"document": {"name": "a"}}]},
        {"task": {"input": {"text": "a", "attachments": ["a.pdf", {"name": "b.pdf"}]}}},
        {"system": "s", "messages": [{"role": "user", "content": [{"type": "tool_result"}]}]},
        {"modelId": "m", "messages": [{"role": "user", "content": [_GUARDED]}]},
        {"id": "c", "trigger": "submit-message", "messages": [{"role": "user", "parts": [_TEXT]}]},
        {
            "input": [
                {"role": "user", "content": [{"type": "input_text", "text": "a"}]},
                {"id": "i"},
            ]
        },
        {"input": "a", "conversation": {"id": "c"}, "previous_response_id": "r"},
        {"input": [{"type": "user_input", "content": [_TEXT]}, {"type": "model_output"}]},
        {"contents": [{"role": "model", "parts": [{"text": "a", "thought": True}]}], "labels": {}},
        {"newMessage": {"parts": [{"text": "a"}]}, "sessionId": "s"},
        {"input": {"messages": [["human", "a"], _DUMPED, {"type": "ai", "data": {"content": ""}}]}},
        {"input": {"messages": "a"}, "config": {"configurable": {"thread_id": "t"}}},
        {"method": "message/send", "params": {"message": _A2A}},
        {"method": "tasks/get", "params": {"id": "t"}},
        {"gen_ai.input.messages": json.dumps(_OTEL), "gen_ai.conversation.id": "c"},
        {"trace_id": "t", "task": {"input": {"messages": _CHAT}, "context": {"session_id": 7}}},
    )
]
mutate = JsonMutator(SEEDS)


def check(data: bytes) -> None:
    try:
        request, _ = parse_body(data)
    except RequestError as error:
        str(error).encode()  # it goes into an answer
        return
    sent_on = RouteRequest.parse(json.loads(json.dumps(request.model_dump(exclude_none=True))))
    assert sent_on.turns() == request.turns()
    assert sent_on.ends_without_words() == request.ends_without_words()
    correction_key(request.turns(), request.current_agent)
    for masked in (False, True):
        "".join(filter(None, to_stored(request, masked=masked))).encode()
