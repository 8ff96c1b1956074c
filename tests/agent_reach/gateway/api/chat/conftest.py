"""A gateway before chat endpoints and an SDK agent, which behave as a request's metadata says."""

import asyncio
import json
import socket
from types import SimpleNamespace

import openai
import pytest
from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse, Response, StreamingResponse

from agent_reach import BaseAgent
from tests.support.reach import gateway
from tests.support.threads import serving

USAGE = {"prompt_tokens": 3, "completion_tokens": 2, "total_tokens": 5}
CALL = {"id": "call_0", "type": "function", "function": {"name": "find", "arguments": '{"a": 1}'}}
HEAD = {"id": "theirs", "created": 1, "model": "their-model"}


def event(delta, reason=None):
    choice = {"index": 0, "delta": delta, "finish_reason": reason}
    chunk = HEAD | {"object": "chat.completion.chunk", "choices": [choice]}
    return f"data: {json.dumps(chunk)}\n\n"


async def wait_for_release(state, key):
    """Notes when the gateway hangs up first."""
    state.waiting.add(key)
    try:
        while key not in state.released:
            await asyncio.sleep(0.02)
    except asyncio.CancelledError:
        state.stopped.add(key)
        raise


async def pieces(state, name, act, body):
    key = (body.get("metadata") or {}).get("key")
    yield event({"role": "assistant", "content": ""})
    if act == "waits first":
        await wait_for_release(state, key)
    if act == "dies first":
        raise ConnectionError
    if act == "calls":
        yield event({"tool_calls": [CALL | {"index": 0, "function": {"name": "find"}}]})
        for text in ('{"a"', ": 1}"):
            yield event({"tool_calls": [{"index": 0, "function": {"arguments": text}}]})
    else:
        yield event({"content": f"{name} "})
        if act == "waits":
            await wait_for_release(state, key)
        if act == "dies":
            raise ConnectionError
        if act == "stops short":
            return
        if act == "reports":
            yield 'data: {"error": {"message": "out of memory"}}\n\n'
        while act == "floods":
            state.flooded += 1
            yield event({"content": "x" * 2**16})
            await asyncio.sleep(0)
        yield event({"content": "答"})
    if act != "gives no reason":
        yield event({}, "tool_calls" if act == "calls" else "stop")
    yield f"data: {json.dumps(HEAD | {'choices': [], 'usage': USAGE})}\n\n"
    yield "data: [DONE]\n\n"


class Writer(BaseAgent):
    async def handle(self, task):
        script = task.input.get("metadata") or {}
        if output := script.get("output"):
            return json.loads(output)
        await task.stream("travel ")
        if script.get("travel") == "waits":
            await wait_for_release(self.state, script["key"])
        if script.get("travel") == "dies":
            raise KeyError("a secret")
        await task.stream("答")
        return {"summary": "travel 答"}


@pytest.fixture(scope="module")
def upstream():
    app, writer = FastAPI(), Writer("travel")
    state = writer.state = SimpleNamespace(
        seen=[], waiting=set(), released=set(), stopped=set(), flooded=0
    )
    app.mount("/sdk", writer.app)

    @app.post("/{name}/v1/chat/completions")
    async def complete(name: str, request: Request):
        body = await request.json()
        state.seen.append(SimpleNamespace(name=name, body=body, headers=request.headers))
        act = (body.get("metadata") or {}).get(name, "")
        if act.isdigit():
            error = {"message": "Too long, sk-secret.", "code": "context_length_exceeded"}
            return JSONResponse({"error": error}, int(act), {"Retry-After": "30"})
        if act.startswith("raw "):
            kind = "text/event-stream" if "data:" in act else "application/json"
            return Response(act[4:], media_type=kind)
        if body["stream"] and act != "never streams":
            return StreamingResponse(pieces(state, name, act, body), media_type="text/event-stream")
        if act == "dies first":
            raise ConnectionError
        said = {"content": None, "tool_calls": [CALL]} if act == "calls" else {}
        message = {"role": "assistant", "content": f"{name} 答"} | said
        choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if said else "stop"}
        return HEAD | {"object": "chat.completion", "choices": [choice], "usage": USAGE}

    with serving(app) as state.url:
        yield state


@pytest.fixture(scope="module")
def front(upstream, router, nowhere, tmp_path_factory):
    def endpoint(name, **more):
        return {"protocol": "openai", "endpoint": f"{upstream.url}/{name}/v1"} | more

    down = f"{nowhere}/v1"
    config = {
        "router": router.url,
        "router_timeout_ms": 20_000,
        "admin_keys": ["key"],
        "default_agent": "general",
        "breaker": {"failures": 1000},
        "max_body_bytes": 200_000,
        "agents": {
            "billing": endpoint("billing", model="small", api_key_env="BILLING_KEY"),
            "travel": {"endpoint": f"{upstream.url}/sdk/run"},
            "天气": {"protocol": "openai", "endpoint": down},
            "general": endpoint("general"),
            "flaky": endpoint("flaky", breaker={"failures": 2, "open_ms": 600_000}),
            "slow": endpoint("slow", breaker={"failures": 2, "open_ms": 600_000}, timeout_ms=1500),
            "proxied": {"protocol": "openai", "endpoint": down.replace("http", "https")},
            "vip": endpoint("vip", match_rules=[{"field": "metadata.plan", "equals": "gold"}]),
            "pair": {
                "protocol": "openai",
                "endpoints": [{"url": down, "weight": 1000}, {"url": f"{upstream.url}/b/v1"}],
            },
        },
    }
    proxy = socket.create_server(("127.0.0.1", 0))
    address = f"http://127.0.0.1:{proxy.getsockname()[1]}"
    variables = dict.fromkeys(("https_proxy", "http_proxy"), address) | {"no_proxy": ""}
    folder = tmp_path_factory.mktemp("chat")
    with proxy, gateway(folder, config, BILLING_KEY="sk-billing", **variables) as caller:
        caller.proxy = proxy
        yield caller


@pytest.fixture(scope="module")
def client(front):
    url = f"{front.server.url}/v1"
    with openai.OpenAI(base_url=url, api_key="key", max_retries=0, timeout=60) as made:
        yield made
