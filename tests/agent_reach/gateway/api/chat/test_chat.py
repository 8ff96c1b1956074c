import json
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from uuid import uuid4

import openai
import pytest
from openai.lib.streaming.chat import ChatCompletionStreamState
from openai.types.chat import ChatCompletion, ChatCompletionChunk

from tests.support.processes import eventually
from tests.support.reach import with_time_enough
from tests.support.wire import Raw

BILLING, TRAVEL, WEATHER = "invoice refund payment", "hotel flight taxi", "rain snow wind"
TOOLS = [{"type": "function", "function": {"name": "find", "parameters": {"type": "object"}}}]

both_ways = pytest.mark.parametrize("stream", [False, True], ids=["whole", "stream"])


def said(text):
    return [{"role": "user", "content": text}]


def ask(client, text, model="auto", stream=False, **options):
    """The completion, which the client's own code puts together from a stream."""
    messages = said(text) if isinstance(text, str) else text
    made = client.chat.completions.create(model=model, messages=messages, stream=stream, **options)
    if not stream:
        return ChatCompletion.model_validate(made.to_dict())
    state = ChatCompletionStreamState()
    for chunk in made:
        state.handle_chunk(ChatCompletionChunk.model_validate(chunk.to_dict()))
    return state.get_final_completion()


def answer(completion):
    (choice,) = completion.choices
    assert (choice.message.role, choice.finish_reason) == ("assistant", "stop")
    return completion.model, choice.message.content


def spans(front, trace_id):
    """Waits for the task's own span, which ends last."""

    def whole():
        found = front.get(f"/v1/traces/{trace_id}").json()["spans"]
        return found if found and found[0]["name"] == "task" else None

    return eventually(whole)


def status_of(front, name):
    """On a busy machine a probe can time out, and the agent is then unreachable for a while."""
    return next(a["status"] for a in front.get("/v1/agents").json()["agents"] if a["id"] == name)


def test_models_are_auto_the_agents_and_their_capabilities(client, front):
    with Raw(front.server.url) as agent, Raw(front.server.url) as only_calls:
        agent.register(id="org/writer-1", capabilities=["write"])
        only_calls.register(id="app")
        front.put("/v1/suspensions/vip")
        names = [model.id for model in client.models.list()]
        front.delete("/v1/suspensions/vip")
        assert client.models.retrieve("org/writer-1").object == "model"
    assert names[0] == "auto"
    assert {"billing", "天气", "org/writer-1", "write"} <= set(names)
    assert not {"app", "vip"} & set(names)
    for call in (lambda: client.models.retrieve("gpt"), lambda: ask(client, "hi", "gpt")):
        with pytest.raises(openai.NotFoundError) as refusal:
            call()
        assert refusal.value.code == "model_not_found"


def test_a_wrong_key_is_refused(client):
    stranger = client.with_options(api_key="no")
    for call in (stranger.models.list, lambda: ask(stranger, "hi")):
        with pytest.raises(openai.AuthenticationError):
            call()


@both_ways
def test_auto_is_routed_and_a_name_is_not(client, stream):
    assert answer(ask(client, BILLING, stream=stream)) == ("billing", "billing 答")
    assert answer(ask(client, TRAVEL, stream=stream)) == ("travel", "travel 答")
    assert answer(ask(client, "qwv xkcd", stream=stream, max_tokens=5))[0] == "general"
    assert answer(ask(client, TRAVEL, "billing", stream))[0] == "billing"
    assert answer(ask(client, BILLING, stream=stream, metadata={"plan": "gold"}))[0] == "vip"


@both_ways
def test_an_endpoint_gets_the_request_with_its_own_model_and_key(client, upstream, stream):
    own = {"session_id": "s", "route": {"split": False}, "exclude": ["travel"], "top_k": 9}
    own |= {"metadata": {"session_id": "s"}, "incumbent": "travel", "options": ["travel"]}
    usage = {"stream_options": {"include_usage": True}} if stream else {}
    headers = {"X-Trace-Id": "chat-1"}
    made = ask(client, BILLING, stream=stream, extra_body=own, extra_headers=headers, **usage)
    seen = upstream.seen[-1]
    sent = {"model": "small", "messages": said(BILLING), "stream": stream, "top_k": 9} | usage
    assert seen.body == sent
    assert seen.headers["authorization"] == "Bearer sk-billing"
    assert (seen.headers["x-trace-id"], "x-reach-token" in seen.headers) == ("chat-1", False)
    assert made.usage.total_tokens == 5
    routing = json.loads(seen.headers["x-reach-routing"])
    assert (routing["decision_id"][:2], routing["candidates"][0]["agent"]) == ("d-", "billing")
    assert made.decision_id == routing["decision_id"]
    ask(client, "hi", "general")
    assert "authorization" not in upstream.seen[-1].headers


def test_a_stream_on_the_wire(front):
    body = {"model": "billing", "messages": said("hi \ud83d"), "stream": True}
    response = front.post("/v1/chat/completions", content=json.dumps(body))
    *events, done, rest = response.text.split("\n\n")
    chunks = [json.loads(event.removeprefix("data: ")) for event in events]
    assert response.headers["content-type"].startswith("text/event-stream")
    assert (done, rest) == ("data: [DONE]", "")
    assert [chunk["choices"][0]["delta"] for chunk in chunks] == [
        {"role": "assistant", "content": "billing "},
        {"content": "答"},
        {},
    ]
    (task_id,) = {chunk["id"] for chunk in chunks}
    assert front.get(f"/v1/tasks/{task_id}").json()["output_summary"] == "billing 答"


@pytest.mark.parametrize("agent", ["billing", "travel"])
def test_a_piece_arrives_before_the_agent_has_ended(client, upstream, agent):
    script = {agent: "waits", "key": uuid4().hex}
    chunks = client.chat.completions.create(
        model=agent, messages=said("hi"), stream=True, metadata=script
    )
    assert next(chunks).choices[0].delta.content == f"{agent} "
    upstream.released.add(script["key"])
    assert [chunk.choices[0].delta.content for chunk in chunks] == ["答", None]


@pytest.mark.parametrize("act", ["never streams", "gives no reason"])
def test_an_endpoint_that_streams_in_its_own_way(client, act):
    made = ask(client, "hi", "billing", True, metadata={"billing": act})
    assert answer(made) == ("billing", "billing 答")


@both_ways
@pytest.mark.parametrize(
    ("output", "text"),
    [("plain", "plain"), ({"text": "t"}, "t"), ({"rows": ["华南"]}, '{"rows": ["华南"]}')],
)
def test_any_output_becomes_a_message(client, stream, output, text):
    made = ask(client, "hi", "travel", stream, metadata={"output": json.dumps(output)})
    assert answer(made) == ("travel", text)


@both_ways
def test_a_tools_result_returns_to_the_agent_that_called_it(client, upstream, stream):
    """The default agent stood in, so routing the conversation again would miss it."""
    script, user = {"billing": "500", "general": "calls"}, uuid4().hex
    (choice,) = ask(client, BILLING, stream=stream, tools=TOOLS, metadata=script, user=user).choices
    (call,) = choice.message.tool_calls
    assert (choice.finish_reason, call.function.name) == ("tool_calls", "find")
    assert json.loads(call.function.arguments) == {"a": 1}
    assert upstream.seen[-1].body["tools"] == TOOLS
    turns = [
        *said(BILLING),
        {"role": "assistant", "tool_calls": [call.to_dict()]},
        {"role": "tool", "tool_call_id": call.id, "content": "found"},
    ]
    assert ask(client, turns, stream=stream, tools=TOOLS, user=user).model == "general"
    assert ask(client, turns, stream=stream, tools=TOOLS, user="another").model == "billing"


@both_ways
def test_an_sdk_agent_can_call_the_clients_tools(client, stream):
    call = {"id": "c", "type": "function", "function": {"name": "find", "arguments": "{}"}}
    script = {"output": json.dumps({"tool_calls": [call]})}
    (choice,) = ask(client, "hi", "travel", stream, tools=TOOLS, metadata=script).choices
    assert (choice.finish_reason, choice.message.tool_calls[0].id) == ("tool_calls", "c")


@both_ways
@pytest.mark.parametrize(
    ("act", "cause"),
    [
        ("dies first", ("connection to it broke", "status 500")),
        ("401", ("status 401. Check its endpoint, model and api_key",)),
        ("429", ("status 429",)),
        ('raw {"choices": []}', ("no chat completion",)),
        ('raw data: {"choices": [{"delta": 1}]}\n\n', ("no chat completion",)),
        ("raw data: <html>\n\n", ("not valid JSON",)),
    ],
)
def test_an_agent_that_dies_before_its_answer_is_replaced(client, front, stream, act, cause):
    trace = {"X-Trace-Id": uuid4().hex}
    made = ask(client, BILLING, stream=stream, metadata={"billing": act}, extra_headers=trace)
    assert answer(made) == ("general", "general 答")
    steps = {span["name"]: span["attributes"] for span in spans(front, trace["X-Trace-Id"])}
    assert (steps["fallback"]["source"], steps["fallback"]["after"]) == ("default", "billing")
    assert any(words in steps["fallback"]["cause"] for words in cause)


@both_ways
def test_an_endpoint_that_is_down(client, stream):
    assert answer(ask(client, WEATHER, stream=stream))[0] == "general"
    assert answer(ask(client, "hi", "pair", stream)) == ("pair", "b 答")
    fallbacks = {"route": {"fallback_agents": ["travel"]}}
    assert answer(ask(client, "hi", "天气", stream, extra_body=fallbacks))[0] == "travel"
    with pytest.raises(openai.InternalServerError, match="cannot be reached") as failure:
        ask(client, "hi", "天气", stream)
    assert (failure.value.status_code, failure.value.code) == (502, "agent_failed")


def test_an_endpoints_429_reaches_the_caller_with_its_wait(client, front):
    with pytest.raises(openai.RateLimitError) as limit:
        ask(client, "hi", "billing", metadata={"billing": "429"})
    given = {"messages": said("hi"), "metadata": {"billing": "429"}}
    task = front.reach(task={"type": "chat_completion", "input": given}, target_agent="billing")
    for response in (limit.value.response, task):
        assert (response.status_code, response.headers["Retry-After"]) == (429, "30")


def test_a_callers_short_limit_opens_no_breaker_and_the_operators_does(client, front):
    def status(**route):
        script = {"slow": "waits first", "key": "never"}
        with pytest.raises(openai.APIStatusError) as failure:
            ask(client, "hi", "slow", True, metadata=script, extra_body={"route": route})
        return failure.value.status_code

    assert [status(timeout_ms=20) for _ in range(3)] == [504] * 3
    eventually(lambda: status_of(front, "slow") == "failing")
    assert front.get("/v1/alerts?q=slow").json()["alerts"][0]["kind"] == "agent_timeout"
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(lambda _: status(), range(2))) == [504] * 2
    assert status() == 503


def test_only_https_takes_the_environments_proxy(front, nowhere):
    """The other tests reach their agents although `http_proxy` names one that never answers."""
    front.proxy.settimeout(30)
    with ThreadPoolExecutor() as pool:
        result = pool.submit(front.reach, target_agent="proxied")
        with front.proxy.accept()[0] as tunnel:
            assert tunnel.recv(1000).decode().startswith(f"CONNECT {nowhere.split('/')[-1]} ")
            tunnel.sendall(b"HTTP/1.1 403 Forbidden\r\n\r\n")
            assert "cannot be reached" in result.result().text


def test_open_webuis_errands_reach_no_specialist_and_leave_the_session_alone(client, front):
    history = f"<chat_history>\nUSER: {BILLING}\n</chat_history>"
    errand, session = f"### Task:\nName this chat.\n{history}", {"session_id": uuid4().hex}
    assert ask(client, TRAVEL, extra_body=session).model == "travel"
    for model, helper in (("auto", "general"), ("travel", "general"), ("billing", "billing")):
        made = ask(client, errand, model, extra_body=session)
        assert (made.model, made.decision_id) == (helper, None)
    ask(client, BILLING, extra_body=session, extra_headers={"X-Trace-Id": "after-errands"})
    assert spans(front, "after-errands")[1]["attributes"]["current_agent"] == "travel"
    with_files = f"### Task:\nAnswer from this.\n<context>{history}</context>\n{BILLING}"
    assert ask(client, with_files).decision_id


@both_ways
def test_only_a_complaint_about_the_request_is_passed_on(client, upstream, stream):
    with pytest.raises(openai.BadRequestError) as complaint:
        ask(client, BILLING, stream=stream, metadata={"billing": "400"})
    assert (complaint.value.code, upstream.seen[-1].name) == ("context_length_exceeded", "billing")
    with pytest.raises(openai.InternalServerError) as failure:
        ask(client, "hi", "billing", metadata={"billing": "401"})
    assert "sk-" not in failure.value.response.text


@pytest.mark.parametrize(
    ("text", "script", "cause"),
    [
        (BILLING, {"billing": "dies"}, "connection to it broke"),
        (BILLING, {"billing": "stops short"}, "broke off"),
        (BILLING, {"billing": "reports"}, "out of memory"),
        (BILLING, {"billing": "waits", "key": "never"}, "did not go on"),
        (TRAVEL, {"travel": "dies"}, "raised KeyError"),
    ],
)
def test_an_agent_that_dies_during_its_answer_is_not_replaced(
    client, upstream, text, script, cause
):
    def begin(limit_ms):
        upstream.seen.clear()
        limit = {"route": {"timeout_ms": limit_ms}} if "key" in script else {}
        with suppress(openai.InternalServerError):
            chunks = client.chat.completions.create(
                model="auto", messages=said(text), stream=True, metadata=script, extra_body=limit
            )
            first = next(chunks).choices[0].delta.content.strip()
            return None if limit and first == "general" else (first, chunks)

    first, chunks = with_time_enough(begin)
    assert first in script
    with pytest.raises(openai.APIError, match=cause):
        next(chunks)
    assert "general" not in [seen.name for seen in upstream.seen]


def test_a_request_that_is_not_idempotent_is_not_repeated_by_the_client(client, upstream):
    upstream.seen.clear()
    eager, once = client.with_options(max_retries=2), {"route": {"idempotent": False}}
    with pytest.raises(openai.InternalServerError):
        ask(eager, BILLING, metadata={"billing": "500"}, extra_body=once)
    assert [seen.name for seen in upstream.seen] == ["billing"]


def test_a_breaker_opens_on_failures_and_not_on_complaints(client, front, upstream):
    def status(act):
        with pytest.raises(openai.APIStatusError) as failure:
            ask(client, "hi", "flaky", metadata={"flaky": act})
        return failure.value.status_code

    assert [status(act) for act in ("400", "400", "400", "500", "500")] == [400] * 3 + [502] * 2
    upstream.seen.clear()
    assert (status(""), upstream.seen) == (503, [])
    eventually(lambda: status_of(front, "flaky") == "breaker_open")


def post_by_hand(front, trace_id, **body):
    data = json.dumps({"messages": said("hi")} | body).encode()
    head = (
        f"POST /v1/chat/completions HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer key\r\n"
        f"X-Trace-Id: {trace_id}\r\nContent-Length: {len(data)}\r\n\r\n"
    )
    connection = socket.create_connection(("127.0.0.1", front.base_url.port))
    connection.sendall(head.encode() + data)
    return connection


@pytest.mark.parametrize("agent", ["billing", "travel"])
def test_a_client_that_leaves_a_stream_stops_the_agent(client, front, upstream, agent):
    script = {agent: "waits", "key": uuid4().hex}
    with client.chat.completions.create(
        model=agent, messages=said("hi"), stream=True, metadata=script
    ) as chunks:
        task_id = next(chunks).id
    eventually(lambda: script["key"] in upstream.stopped)
    eventually(lambda: front.get(f"/v1/tasks/{task_id}").json()["status"] == "cancelled")


@pytest.mark.parametrize(
    ("agent", "act", "stream"), [("billing", "waits first", True), ("travel", "waits", False)]
)
def test_a_client_that_leaves_before_any_answer(front, upstream, agent, act, stream):
    key = uuid4().hex
    with post_by_hand(front, key, model=agent, stream=stream, metadata={agent: act, "key": key}):
        eventually(lambda: key in upstream.waiting)
    eventually(lambda: key in upstream.stopped)
    assert spans(front, key)[0]["error"] == "TASK_CANCELLED"
    assert "Traceback" not in front.server.log.read_text()


def test_a_client_that_does_not_read_pauses_the_agent_and_is_given_up(front, upstream):
    def end_of_task(limit_ms):
        key, upstream.flooded = uuid4().hex, 0
        script = {"metadata": {"billing": "floods"}, "route": {"timeout_ms": limit_ms}}
        with post_by_hand(front, key, model="billing", stream=True, **script):
            task = spans(front, key)[0]
        return None if task["error"] == "AGENT_TIMEOUT" else task

    assert "did not read" in with_time_enough(end_of_task)["attributes"]["cause"]
    assert upstream.flooded * 2**16 < 64 * 2**20  # what the sockets on the way can hold


def test_a_connected_agent_streams_dies_and_is_stopped(client, front):
    def begin(agent):
        options = {"model": "pen", "messages": said("hi"), "stream": True}
        with ThreadPoolExecutor() as pool:
            opening = pool.submit(client.chat.completions.create, **options)
            request = agent.next()
            agent.notify("TASK_PROGRESS", {"task_id": request["id"], "progress": {"delta": "a"}})
        chunks = opening.result()
        first = next(chunks)
        assert (first.model, first.choices[0].delta.content) == (agent.id, "a")
        return request, chunks

    with Raw(front.server.url) as agent:
        agent.register(capabilities=["pen"], instance="one")
        request, chunks = begin(agent)
        agent.answer(request)
        assert [chunk.choices[0].to_dict() for chunk in chunks] == [
            {"index": 0, "delta": {}, "finish_reason": "stop"}
        ]
        request, chunks = begin(agent)
        chunks.close()
        stop = agent.next()["params"]["payload"]
        assert (stop["code"], stop["task_id"]) == ("TASK_CANCELLED", request["id"])
        _, chunks = begin(agent)
    with pytest.raises(openai.APIError, match="connection to it broke"):
        next(chunks)


@both_ways
def test_parts_are_merged_and_a_failed_one_is_named(client, stream):
    text = f"{BILLING} and then {TRAVEL}"
    assert answer(ask(client, text, stream=stream)) == ("auto", "billing 答\ntravel 答")
    half = ask(client, text, stream=stream, metadata={"billing": "500", "general": "500"})
    assert answer(half)[1] == f"travel 答\nNot answered: {BILLING}"
    assert ask(client, text, stream=stream, tools=TOOLS).model != "auto"


def test_a_tenants_list_holds_for_every_choice(client):
    assert ask(client, BILLING, extra_body={"exclude": ["billing"]}).model == "general"
    with pytest.raises(openai.NotFoundError, match="leaves out"):
        ask(client, "hi", "billing", extra_body={"agents": ["travel"]})
    with pytest.raises(openai.InternalServerError, match="billing"):
        ask(client, BILLING, metadata={"billing": "500"}, extra_body={"agents": ["billing"]})


def test_a_task_reaches_a_chat_endpoint(front, upstream):
    output = front.reach(task={"input": {"text": "hi"}}, target_agent="billing").json()["output"]
    assert output["summary"] == output["choices"][0]["message"]["content"] == "billing 答"
    assert upstream.seen[-1].body == {"messages": said("hi"), "model": "small", "stream": False}


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        ("{", 400, "not valid JSON"),
        ([], 400, "object"),
        ({}, 400, "messages"),
        ({"messages": []}, 400, "messages"),
        ({"messages": ["hi"]}, 400, "messages.0"),
        ({"messages": said("hi"), "route": {"mode": "async"}}, 400, 'no "mode"'),
        ({"messages": said("hi"), "agents": "billing"}, 400, "agents"),
        ({"messages": said("x" * 200_000)}, 413, "200,000 bytes"),
    ],
    ids=range(8),
)
def test_bad_requests(front, body, status, words):
    content = body if isinstance(body, str) else json.dumps(body)
    response = front.post("/v1/chat/completions", content=content)
    error = response.json()["error"]
    assert (response.status_code, error["type"]) == (status, "invalid_request_error")
    assert words in error["message"]
