"""The shipped configurations, in the real programs. `make test-gateways` runs all four."""

import signal
import time
from urllib.parse import quote

import httpx
import pytest
from websockets.sync.client import connect

from tests.manual.examples import examples_of
from tests.manual.terminal import Terminal

WEATHER = "rain snow wind"


def test_the_manuals_examples(proxy, tmp_path):
    with Terminal(tmp_path, ports={"8088": str(proxy.client.base_url.port)}) as terminal:
        for example in examples_of("docs/integrate.md"):
            if example.language == "sh":
                terminal.run(example)


def test_the_router_chooses_and_the_agent_gets_the_whole_body(proxy):
    assert proxy.ask(WEATHER) == proxy.ask(WEATHER, padding=3 << 20) == "天气"
    assert proxy.ask("qwv xkcd") == "general_agent"
    if proxy.name == "traefik":  # it sets its whole limit aside for each request
        with pytest.raises(httpx.HTTPStatusError, match="401"):
            proxy.ask(WEATHER, padding=10 << 20)
        return
    # The hook sends no system prompt to the router, so this one does not count towards its limit.
    past_the_limit = "天气" if proxy.name == "litellm" else "general_agent"
    assert proxy.ask(WEATHER, padding=10 << 20) == past_the_limit


def test_an_agent_with_a_long_chinese_name_at_a_host_name(proxy):
    assert proxy.ask("long-name") == proxy.long_name


def test_lists_in_the_body_hold(proxy):
    assert proxy.ask(WEATHER, agents=["天气"]) == "天气"
    assert proxy.ask(WEATHER, agents=["general_agent"]) == "general_agent"
    assert proxy.ask(WEATHER, exclude=["天气"]) == "general_agent"


def test_a_tenant_cannot_leave_its_list(proxy):
    if proxy.name == "envoy":
        pytest.skip("each tenant has a listener of its own")
    tenant = {"Host": "tenant.example"}
    assert proxy.ask("long-name", headers=tenant) == proxy.long_name
    assert proxy.ask(WEATHER, headers=tenant) == "general_agent"
    assert proxy.ask(WEATHER, headers=tenant, agents=["天气", "general_agent"]) == "general_agent"
    assert proxy.ask(WEATHER, headers=tenant | {"X-Reach-Agents": quote("天气")}) == "general_agent"


@pytest.mark.parametrize("word", ["forbidden", "watched"], ids=["pre_call", "during_call"])
def test_the_chosen_models_own_guardrails_run(proxy, word):
    if proxy.name != "litellm":
        pytest.skip("only LiteLLM has guardrails")
    assert proxy.ask(f"long-name {word}") == proxy.long_name
    with pytest.raises(httpx.HTTPStatusError) as refusal:
        proxy.ask(f"{WEATHER} {word}", agents=["天气"])
    assert "stopped by the guardrail" in refusal.value.response.text


def test_a_gzip_body(proxy):
    if proxy.name in ("envoy", "litellm"):
        pytest.skip("only nginx and Traefik hand the router the bytes as they came")
    assert proxy.ask(WEATHER, packed=True) == "天气"


def test_a_websocket_reaches_the_default_agent(proxy):
    if proxy.name == "litellm":
        pytest.skip("it has a realtime API of its own")
    with connect(f"ws://127.0.0.1:{proxy.client.base_url.port}/v1/realtime", proxy=None) as socket:
        socket.send("hello")
        assert socket.recv(60) == "general_agent heard hello"


def test_a_stream_is_not_buffered(proxy):
    body = {"model": "auto", "stream": True, "messages": [{"role": "user", "content": WEATHER}]}
    with proxy.client.stream("POST", "/v1/chat/completions", json=body) as answer:
        lines = answer.iter_lines()
        assert any("first" in line for line in lines)
        proxy.first_chunk_seen.set()
        assert any("unbuffered" in line for line in lines)


def test_a_language_model_gets_its_time_and_a_tenants_list_holds_for_it(proxy):
    assert proxy.ask(proxy.hard_request) == "天气"
    if proxy.name != "envoy":  # each tenant has a listener of its own
        assert proxy.ask(proxy.hard_request, headers={"Host": "tenant.example"}) == "general_agent"


def test_a_hung_router_does_not_get_the_language_models_time(proxy):
    if proxy.name == "traefik":
        pytest.skip("it cannot fail open")
    proxy.router.process.send_signal(signal.SIGSTOP)
    try:
        started = time.monotonic()
        assert proxy.ask(WEATHER) == "general_agent"
        assert time.monotonic() - started < 30
    finally:
        proxy.router.process.send_signal(signal.SIGCONT)


def test_with_the_router_down(proxy):
    """This comes last, since the router stays down."""
    proxy.router.process.kill()
    proxy.router.process.wait()
    if proxy.name == "traefik":  # it cannot fail open
        assert proxy.client.post("/v1/chat/completions", json={}).status_code == 500
    else:
        assert proxy.ask(WEATHER) == "general_agent"
