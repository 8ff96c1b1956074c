"""The bodies that vendors' own clients send, from the first turn to the end of a tool loop.

Everything but the user's words is about billing, so a misread body goes to the wrong agent.
"""

import asyncio
import json
from urllib.parse import unquote

import httpx
import pytest

from gateway_plugin import RoutingBackend
from router_model import RouteRequest
from router_model.schema.request import request_in
from tests.support.vendors import called, response, said, vendor_server

ASK, NOISE = "hotel flight taxi", "invoice refund tax"
NO_ARGUMENTS = {"type": "object", "properties": {}}
PICTURE = b"\x89PNG\r\n\x1a\n"


def look_up() -> str:
    """Look it up."""
    return NOISE


def openai_chat(vendor):
    from openai import OpenAI

    call = {"id": "c", "type": "function", "function": {"name": "look_up", "arguments": "{}"}}
    message = {"role": "assistant", "content": None, "tool_calls": [call]}
    vendor.will_answer(*[{"choices": [{"index": 0, "message": message}]}] * 3)
    client = OpenAI(base_url=vendor.url, api_key="dummy")
    messages = [{"role": "developer", "content": NOISE}, {"role": "user", "content": ASK}]
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AA=="}}
    for then in (
        {"role": "tool", "tool_call_id": "c", "content": NOISE},
        {"role": "user", "content": [image]},
        None,
    ):
        answer = client.chat.completions.create(model="auto", messages=messages)
        messages += [answer.choices[0].message, then]


def openai_responses(vendor):
    from openai import OpenAI

    thought = {"type": "reasoning", "id": "r", "summary": [{"type": "summary_text", "text": NOISE}]}
    vendor.will_answer(response(thought, said(NOISE), called("look_up")), response())
    client = OpenAI(base_url=vendor.url, api_key="dummy")
    settings = {"model": "auto", "instructions": NOISE, "text": {"verbosity": "low"}}
    output = client.responses.create(input=ASK, **settings).output
    result = {"type": "function_call_output", "call_id": "call_look_up", "output": NOISE}
    ask = {"role": "user", "content": [{"type": "input_text", "text": ASK}]}
    client.responses.create(input=[ask, *output, result], **settings)


def openai_agents(vendor):
    from agents import Agent, RunConfig, Runner, function_tool

    vendor.will_answer(response(called("look_up")), response(said("Done.")))
    agent = Agent(name="one", instructions=NOISE, tools=[function_tool(look_up)])
    asyncio.run(Runner.run(agent, ASK, run_config=RunConfig(tracing_disabled=True)))


def anthropic_loop(vendor, client):
    content = [
        {"type": "thinking", "thinking": NOISE, "signature": "s"},
        {"type": "tool_use", "id": "c", "name": "look_up", "input": {}},
    ]
    vendor.will_answer(*[{"type": "message", "role": "assistant", "content": content}] * 2)
    settings = {"model": "auto", "max_tokens": 9, "system": NOISE, "extra_body": {"top_k": 0}}
    messages = [{"role": "user", "content": ASK}]
    answer = client.messages.create(messages=messages, **settings)
    result = {
        "type": "tool_result",
        "tool_use_id": "c",
        "content": [{"type": "text", "text": NOISE}],
    }
    messages += [{"role": "assistant", "content": answer.content}]
    client.messages.create(messages=[*messages, {"role": "user", "content": [result]}], **settings)


def anthropic(vendor):
    from anthropic import Anthropic

    anthropic_loop(vendor, Anthropic(base_url=vendor.url, api_key="dummy"))


def anthropic_on_bedrock(vendor):
    from anthropic import AnthropicBedrock

    keys = {"aws_access_key": "dummy", "aws_secret_key": "dummy", "aws_region": "us-east-1"}
    anthropic_loop(vendor, AnthropicBedrock(base_url=vendor.url, **keys))
    assert "model" not in json.loads(vendor.bodies[0])


def bedrock_converse(vendor):
    import boto3

    use = {"toolUse": {"toolUseId": "c", "name": "look_up", "input": {}}}
    vendor.will_answer(*[{"output": {"message": {"role": "assistant", "content": [use]}}}] * 3)
    keys = {"aws_access_key_id": "dummy", "aws_secret_access_key": "dummy"}
    client = boto3.Session(region_name="us-east-1", **keys).client(
        "bedrock-runtime", endpoint_url=vendor.url
    )
    messages = [{"role": "user", "content": [{"text": ASK}]}]
    for then in (
        {"toolResult": {"toolUseId": "c", "content": [{"text": NOISE}]}},
        {"image": {"format": "png", "source": {"bytes": PICTURE}}},
        None,
    ):
        answer = client.converse(modelId="auto", messages=messages, system=[{"text": NOISE}])
        messages += [answer["output"]["message"], {"role": "user", "content": [then]}]


def gemini_client(vendor):
    from google import genai

    return genai.Client(api_key="dummy", vertexai=False, http_options={"base_url": vendor.url})


def gemini(vendor):
    from google.genai.types import Part

    def answer(*parts):
        return {"candidates": [{"content": {"role": "model", "parts": parts}}]}

    call = answer(
        {"text": NOISE, "thought": True}, {"functionCall": {"name": "look_up", "args": {}}}
    )
    vendor.will_answer(call, *[answer({"text": "Done."})] * 2)
    with gemini_client(vendor) as client:
        settings = {"system_instruction": NOISE, "tools": [look_up], "top_k": 40}
        chat = client.chats.create(model="auto", config=settings)
        chat.send_message(ASK)  # the client runs the tool itself
        chat.send_message(Part.from_bytes(data=PICTURE, mime_type="image/png"))


def gemini_interactions(vendor):
    vendor.will_answer(*[{"id": "i", "status": "completed"}] * 4)
    words = {"type": "text", "text": ASK}
    steps = [
        {"type": "user_input", "content": [words]},
        {"type": "model_output", "content": [{"type": "text", "text": NOISE}]},
        {"type": "function_call", "id": "c", "name": "look_up", "arguments": {}},
        {"type": "function_result", "call_id": "c", "result": NOISE},
    ]
    image = {"type": "image", "data": "AA==", "mime_type": "image/png"}
    with gemini_client(vendor) as client:
        for given in (ASK, words, [image, words], steps):
            client.interactions.create(model="auto", input=given, system_instruction=NOISE)


def langchain_messages():
    from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage

    call = AIMessage("", tool_calls=[{"id": "c", "name": "look_up", "args": {}}])
    return [SystemMessage(NOISE), HumanMessage(ASK), call, ToolMessage(NOISE, tool_call_id="c")]


def langgraph_server(vendor):
    from langgraph_sdk import get_sync_client

    forms = [ASK, [("user", ASK)], {"role": "human", "content": ASK}, langchain_messages()]
    vendor.will_answer(*[{}] * len(forms))
    with get_sync_client(url=vendor.url, api_key="dummy") as client:
        for messages in forms:
            client.runs.wait(None, "graph", input={"messages": messages})


def a2a_calls(vendor, transports, call, *answers):
    async def send():
        async with httpx.AsyncClient() as client:
            for transport in transports:
                await call(transport(client, None, vendor.url))

    vendor.will_answer(*answers)
    asyncio.run(send())


def a2a_transports():
    from a2a.client.transports import JsonRpcTransport, RestTransport
    from a2a.compat.v0_3.jsonrpc_transport import CompatJsonRpcTransport
    from a2a.compat.v0_3.rest_transport import CompatRestTransport

    return JsonRpcTransport, CompatJsonRpcTransport, RestTransport, CompatRestTransport


def rpc(result):
    return lambda body: {"jsonrpc": "2.0", "id": body["id"], "result": result}


OLD_TASK = {"kind": "task", "id": "t", "contextId": "c", "status": {"state": "working"}}


def a2a(vendor, **ids):
    from a2a.types import Message, Part, Role, SendMessageRequest

    parts = [Part(text=ASK), Part(raw=NOISE.encode(), media_type="text/plain")]
    message = Message(message_id="m", role=Role.ROLE_USER, parts=parts, **ids)
    request = SendMessageRequest(message=message)
    answers = (rpc({}), rpc(OLD_TASK), {}, {})
    a2a_calls(vendor, a2a_transports(), lambda client: client.send_message(request), *answers)


CLIENTS = [
    openai_chat,
    openai_responses,
    openai_agents,
    anthropic,
    anthropic_on_bedrock,
    bedrock_converse,
    gemini,
    gemini_interactions,
    langgraph_server,
    a2a,
]


@pytest.fixture(scope="module")
def vendor():
    with vendor_server() as started:
        yield started


@pytest.fixture(scope="module")
def ways_in(fixed_service, fixed_model):
    """Each gives the agent for a body, in bytes."""
    with (
        httpx.Client(base_url=fixed_service.url, timeout=60) as client,
        RoutingBackend(fixed_service.url, timeout_ms=60_000) as remote,
        RoutingBackend(fixed_model) as local,
    ):
        yield {
            "/route": lambda body: client.post("/route", content=body).json()["agent"],
            "/gateway": lambda body: unquote(
                client.post("/gateway", content=body).headers["x-agent"]
            ),
            "remote backend": lambda body: remote.route(body).agent,
            "local backend": lambda body: local.route(body).agent,
        }


@pytest.mark.parametrize("client", CLIENTS)
def test_every_way_in_reads_what_a_client_sends(client, vendor, ways_in):
    client(vendor)
    assert len(vendor.bodies) > 1
    assert not vendor.answers
    for body in vendor.bodies:
        fields = json.loads(body)
        assert [turn.text for turn in request_in(fields).turns()] == [ASK]  # as importers read it
        for lists, agent in (
            ({}, "travel"),
            ({"agents": ["billing", "general"]}, "general"),
            ({"exclude": ["travel"]}, "general"),
        ):
            sent = json.dumps(fields | lists).encode() if lists else body
            assert {way: ask(sent) for way, ask in ways_in.items()} == dict.fromkeys(ways_in, agent)


def test_rules_see_the_task_of_an_a2a_call(vendor):
    from a2a.types import CancelTaskRequest, GetTaskRequest

    a2a(vendor, task_id="t", context_id="c")
    bodies = vendor.bodies
    for call in (
        lambda client: client.get_task(GetTaskRequest(id="t")),
        lambda client: client.cancel_task(CancelTaskRequest(id="t")),
    ):
        a2a_calls(vendor, a2a_transports()[:2], call, rpc({}), rpc(OLD_TASK))
        bodies += vendor.bodies
    assert [RouteRequest.parse(json.loads(body)).context["taskId"] for body in bodies] == ["t"] * 8


def test_a_tool_loop_whose_turns_the_vendor_keeps(vendor):
    from openai import OpenAI

    vendor.will_answer(response())
    result = {"type": "function_call_output", "call_id": "c", "output": NOISE}
    OpenAI(base_url=vendor.url, api_key="dummy").responses.create(
        model="auto", previous_response_id="resp_1", input=[result]
    )
    request = RouteRequest.parse(json.loads(vendor.bodies[0]))
    assert (request.turns(), request.ends_without_words()) == ((), True)
    assert request.context["previous_response_id"] == "resp_1"


def test_messages_as_the_libraries_hold_them(vendor):
    from google.genai.types import Content, Part
    from langchain_core.load import dumpd
    from langchain_core.messages import convert_to_openai_messages, messages_to_dict
    from openai.types.chat import ChatCompletionMessage

    messages = langchain_messages()
    result = Part.from_function_response(name="look_up", response={"text": NOISE})
    for form in (
        messages,
        dumpd(messages),
        [dumpd(messages)],
        messages_to_dict(messages),
        convert_to_openai_messages(messages),
        [message.model_dump() for message in messages],
        [(message.type, message.content) for message in messages],
        [Content(role="user", parts=[Part(text=ASK)]), Content(role="user", parts=[result])],
        [{"role": "user", "content": ASK}, ChatCompletionMessage(role="assistant", content=NOISE)],
    ):
        assert [turn.text for turn in RouteRequest(messages=form).turns()] == [ASK]
