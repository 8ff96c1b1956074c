import asyncio
import runpy
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from fastapi.testclient import TestClient

from gateway_plugin import RoutingBackend
from router_model import RequestError
from tests.support import tiny
from tests.support.processes import ROOT, eventually, free_port, http, service

TEXT = "hotel flight taxi"
BODIES = [
    {"text": TEXT},
    {"model": "auto", "top_k": 0, "messages": [{"role": "user", "content": TEXT}]},
    {"protocol_version": "1.0", "task": {"type": "chat", "input": {"text": TEXT}}},
]


@pytest.fixture
def rules(tmp_path):
    (file := tmp_path / "rules.yaml").write_text(tiny.RULES)
    return file


def both_ways(backend, body):
    return [backend.route(body), asyncio.run(backend.aroute(body))]


@pytest.mark.parametrize("body", BODIES)
def test_in_process_and_over_http_agree(fixed_service, fixed_model, fixed_router, body):
    for source in (fixed_service.url, fixed_model):
        with RoutingBackend(source, timeout_ms=30_000) as backend:
            for decision in both_ways(backend, body):
                assert decision.candidates == fixed_router.route(TEXT).candidates
            with pytest.raises(RequestError):
                backend.route({})


def test_the_model_in_process_needs_no_thread_of_asyncios(fixed_model):
    async def beside_a_full_pool():
        asyncio.get_running_loop().set_default_executor(pool := ThreadPoolExecutor(1))
        pool.submit((release := threading.Event()).wait, 60)
        try:
            return await asyncio.wait_for(RoutingBackend(fixed_model).aroute({"text": TEXT}), 30)
        finally:
            release.set()

    assert asyncio.run(beside_a_full_pool()).candidates


def test_rules_decide_while_the_service_hangs_or_is_gone(fixed_model, rules):
    def outcomes():
        decisions = both_ways(backend, {"text": "zz-12"})
        return {(decision.agent, decision.reason, decision.candidates) for decision in decisions}

    unavailable = {("billing", "router_unavailable", ())}
    with (
        service(fixed_model) as started,
        RoutingBackend(started.url, rules=rules, timeout_ms=500) as backend,
    ):
        started.process.send_signal(signal.SIGSTOP)
        try:
            assert outcomes() == unavailable
        finally:
            started.process.send_signal(signal.SIGCONT)
        eventually(lambda: backend.route({"text": TEXT}).source == "model")
        started.process.terminate()
        started.process.wait(60)
        assert outcomes() == unavailable


def test_the_gateway_in_the_docs(fixed_service, fixed_model, rules, monkeypatch):
    monkeypatch.chdir(rules.parent)
    monkeypatch.setenv("ROUTER", str(fixed_model))
    example = ROOT / "docs" / "examples" / "gateway.py"
    gateway = runpy.run_path(example)
    # The routing service stands in for an agent: it answers only if it gets the whole body.
    gateway["AGENTS"]["travel"] = f"{fixed_service.url}/route"
    with TestClient(gateway["app"]) as client:
        answer = client.post("/chat", json={"messages": [{"role": "user", "content": TEXT}]})
        assert answer.json()["agent"] == "travel"
        assert client.post("/chat", json={"text": "rain snow"}).status_code == 404
        assert client.post("/chat", json={}).status_code == 400


@pytest.mark.parametrize(
    "body",
    [
        {"text": "👍"},
        {"model": "auto", "messages": [{"role": "user", "content": "👍"}]},
        {"model": "auto", "input": "👍"},
        {"message": {"parts": [{"text": "👍"}]}},
        {"task": {"input": "👍"}},
    ],
    ids=["route", "chat", "responses", "a2a", "envelope"],
)
def test_a_follow_up_stays_with_the_current_agent(fixed_service, fixed_model, body):
    for source in (fixed_service.url, fixed_model):
        with RoutingBackend(source, timeout_ms=30_000) as backend:
            for name in ("travel", "billing"):
                decisions = both_ways(backend, body | {"current_agent": name})
                assert [decision.agent for decision in decisions] == [name, name]
            assert backend.route(body).agent == "general"


def test_a_gateways_own_lists_hold_beside_the_bodys(fixed_service, fixed_model, rules):
    down = f"http://127.0.0.1:{free_port()}"
    body = {"model": "auto", "messages": [{"role": "user", "content": "zz-12"}]}
    for source in (fixed_service.url, fixed_model, down):
        with RoutingBackend(source, rules=rules, timeout_ms=30_000) as one:
            assert one.route(body, agents=["billing"]).agent == "billing"
            assert one.route(body | {"agents": ["billing"]}, agents=["general"]).agent is None
            assert asyncio.run(one.aroute(body, exclude=["billing"])).agent == "general"
            assert asyncio.run(one.adefault_agent()) == "general"


def test_prompts_and_tool_results_do_not_travel(fixed_service):
    """Either is past this service's limit on a body."""
    messages = [
        {"role": "system", "content": "x" * 300_000},
        {"role": "user", "content": TEXT},
        {"role": "tool", "content": "x" * 300_000},
    ]
    with RoutingBackend(fixed_service.url, timeout_ms=30_000) as backend:
        assert backend.route({"messages": messages}).agent == "travel"


def test_a_refused_agent_holds_up_no_other(fixed_model):
    files = [{"name": "a", "aliases": ["x"]}, {"name": "b", "aliases": ["x"]}, {"name": "c"}]
    files = [file | {"examples": ["check my card"]} for file in files]
    with service(fixed_model) as started, RoutingBackend(started.url) as backend:
        assert not asyncio.run(backend.aadd_agents(files))

        def names():
            return {agent["name"] for agent in http.get(f"{started.url}/agents").json()["agents"]}

        eventually(lambda: names() & {"a", "b", "c"} == {"a", "c"})
