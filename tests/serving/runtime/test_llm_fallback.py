"""`serve --llm`, against an endpoint with scripted replies and failures."""

import asyncio
import json
import math
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing
from itertools import count
from types import SimpleNamespace

import httpx
import pytest

from gateway_plugin import RoutingBackend
from router_model import InputError, RouteRequest
from serving.runtime import llm_fallback
from serving.runtime.llm_fallback import FAILURES_TO_OPEN, LlmFallback
from serving.runtime.settings import Settings
from tests.support.llm import scripted_endpoint
from tests.support.processes import eventually, run, service
from tests.support.reach import gateway
from tests.support.wire import Raw

UNSURE = {"threshold": 1}
SURE = {"threshold": 0}


@pytest.fixture(scope="module")
def shared(fixed_model, tmp_path_factory):
    store = tmp_path_factory.mktemp("llm") / "store.db"
    options = "--threshold", "1", "--mask", "--store", store, "--llm-timeout-ms", "60000"
    with (
        scripted_endpoint() as endpoint,
        service(fixed_model, "--llm", endpoint.url, "--llm-model", "m", *options) as started,
        httpx.Client(base_url=started.url, timeout=60) as client,
    ):
        yield SimpleNamespace(endpoint=endpoint, started=started, client=client, store=store)


@pytest.fixture
def routed(shared):
    shared.endpoint.calls, shared.endpoint.reply = [], lambda call: "travel"
    shared.route = lambda text, **more: shared.client.post(
        "/route", json={"text": text} | more
    ).json()
    return shared


def outcome(decision):
    return decision["agent"], decision["source"]


def test_only_what_no_model_or_rule_decides_is_sent_once_and_masked(routed, fixed_router):
    text = "rain for mei@example.com"
    own = fixed_router.route(text, threshold=1).to_dict()
    first, again = routed.route(text), routed.route(text, explain=True)

    assert outcome(first) == outcome(again) == ("travel", "llm")
    assert all(first[name] == own[name] for name in ("reason", "confidence", "candidates"))
    assert "the language model chose" in again["explanation"]["why"]
    assert outcome(routed.route("zz-12")) == ("billing", "rule")
    assert routed.route("rain", **SURE)["source"] == "model"
    assert outcome(routed.route(" ")) == ("general", "default")
    assert [call.request for call in routed.endpoint.calls] == ["rain for <email>"]


def test_it_chooses_among_the_allowed_agents_or_none(routed):
    assert outcome(routed.route("not allowed", exclude=["travel"])) == ("general", "default")
    assert "travel" not in json.dumps(routed.endpoint.calls[0].body)
    routed.endpoint.reply = lambda call: "out_of_scope"
    assert outcome(routed.route("none fits")) == ("general", "default")
    assert outcome(routed.route("none fits", agents=["travel"])) == (None, "none")


def test_every_way_in(routed, tmp_path):
    bodies = [{"text": "batch 1"}, {"text": "zz-1"}, {"text": "batch 2"}]
    batch = routed.client.post("/route/batch", json={"requests": bodies}).json()["decisions"]
    assert [one["source"] for one in batch] == ["llm", "rule", "llm"]
    headers = routed.client.post("/gateway", json={"text": "by a proxy"}).headers
    assert (headers["x-agent"], headers["x-agent-source"]) == ("travel", "llm")
    with RoutingBackend(routed.started.url, timeout_ms=60_000) as backend:
        assert backend.route({"text": "by the plugin"}).source == "llm"
    with (
        gateway(tmp_path, {"router": routed.started.url, "router_timeout_ms": 60_000}) as caller,
        Raw(caller.server.url) as agent,
        Raw(caller.server.url) as client,
    ):
        agent.ask("REGISTER", {"id": "travel"})
        client.register().request(None, "by the gateway", kind="intent")
        assert agent.next()["params"]["payload"]["input_data"] == "by the gateway"


def test_a_hanging_endpoint_holds_up_nobody_else_and_its_late_answer_is_learned(routed, tmp_path):
    release = threading.Event()
    routed.endpoint.reply = lambda call: release.wait(60) and "天气"
    with (
        ThreadPoolExecutor(6) as pool,
        RoutingBackend(routed.started.url, timeout_ms=9e4) as plugin,
    ):
        try:
            waiting = [pool.submit(routed.route, f"slow {number % 3}") for number in range(6)]
            eventually(lambda: len(routed.endpoint.calls) == 3)
            assert routed.route("rain", **SURE)["source"] == "model"

            def hurried():
                decision = plugin.route({"text": "late"}, timeout_ms=1000)
                return decision.agent, decision.source, len(routed.endpoint.calls)

            # A busy machine may miss so short a limit, and all tries share one question.
            eventually(lambda: hurried() == ("general", "default", 4))
            assert not any(one.done() for one in waiting)
        finally:
            release.set()
    assert {outcome(one.result()) for one in waiting} == {("天气", "llm")}
    assert outcome(routed.route("late")) == ("天气", "llm")
    assert len(routed.endpoint.calls) == 4

    def label_of_late():
        lines = run("export", "--store", routed.store, cwd=tmp_path).stdout.splitlines()
        return [row for row in map(json.loads, lines) if row.get("text") == "late"]

    (row,) = eventually(label_of_late)
    assert (row["agent"], row["labelled_by"]) == ("天气", "model")


@pytest.mark.parametrize("path", ["/route", "/gateway"])
def test_a_deferred_request_is_neither_sent_nor_counted(routed, path):
    def decisions():
        lines = routed.client.get("/metrics").text.splitlines()
        return [line for line in lines if line.startswith("reach_decisions_total")]

    before, defers = decisions(), {"X-Reach-Defer-Llm": "1"}
    answer = routed.client.post(path, json={"text": "deferred"}, headers=defers)
    assert (answer.status_code, answer.headers["x-reach-llm-timeout-ms"]) == (202, "60000")
    assert "x-accel-redirect" not in answer.headers
    assert (decisions(), routed.endpoint.calls) == (before, [])
    assert routed.client.post(path, json={"text": "zz-1"}, headers=defers).status_code == 200


def test_it_does_not_overrule_a_correction(routed):
    routed.client.post("/feedback", json={"text": "mended", "agent": "out_of_scope"})
    eventually(lambda: outcome(routed.route("mended")) == ("general", "default"))


def test_the_log_says_why_and_quotes_no_request(routed):
    routed.endpoint.reply = lambda call: (400, {}, f"Cannot take {call.request}")
    assert outcome(routed.route("a private matter")) == ("general", "default")
    log = routed.started.log.read_text()
    assert "The language model gave" in log
    assert "private" not in log
    assert 'reach_llm_questions_total{outcome="failed"}' in routed.client.get("/metrics").text


def test_the_plugins_default_limit_leaves_the_language_model_its_time(routed):
    routed.endpoint.reply = lambda call: time.sleep(0.4) or "travel"
    texts = (f"unhurried {number}" for number in count())
    with RoutingBackend(routed.started.url) as plugin:
        # On a busy machine the router's own model may miss the limit.
        eventually(lambda: plugin.route({"text": next(texts)}).source == "llm")
        assert plugin.route({"text": "a limit for the call"}, timeout_ms=300).source != "llm"
        routed.started.process.send_signal(signal.SIGSTOP)
        try:
            started = time.monotonic()
            assert plugin.route({"text": "hung"}).reason == "router_unavailable"
            assert time.monotonic() - started < 30  # the language model has 60
        finally:
            routed.started.process.send_signal(signal.SIGCONT)
    with RoutingBackend(routed.started.url, timeout_ms=200) as plugin:
        assert plugin.route({"text": "a limit for all calls"}).source != "llm"


@pytest.fixture
def limited(fixed_router):
    """Runs a scenario against the fallback alone, with a function that asks about a text."""

    def play(scenario, reply, **limits):
        limits.setdefault("llm_timeout_ms", 60_000)

        async def main():
            settings = Settings.load(model=".", llm=endpoint.url, llm_model="m", **limits)
            live = SimpleNamespace(capabilities={}, bundle=fixed_router._bundle)
            fallback = LlmFallback(settings, live, seen.outcomes.append, learn)

            async def ask(text, **more):
                request = RouteRequest(text=text, **UNSURE | more)
                decision = fixed_router.route(request)
                question = fallback.question(fixed_router, request, decision, masked=False)
                return (await fallback.decide(question, math.inf)).source

            async with aclosing(fallback):
                await scenario(ask)

        def learn(request, decision, agent):
            seen.labels.append((request.text, agent))

        with scripted_endpoint(reply) as endpoint:
            seen = SimpleNamespace(outcomes=[], labels=[], calls=endpoint.calls)
            asyncio.run(main())
        return seen

    return play


@pytest.mark.parametrize("failure", [(500, {}, ""), (401, {}, "")])
def test_the_breaker_opens_and_closes_again(limited, monkeypatch, failure):
    clock = SimpleNamespace(now=1000.0)
    monkeypatch.setattr(llm_fallback, "time", SimpleNamespace(monotonic=lambda: clock.now))

    async def scenario(ask):
        assert {await ask(f"bad {number}") for number in range(20)} == {"default"}
        clock.now += llm_fallback.PAUSE_S
        assert [await ask("bad trial"), await ask("good")] == ["default"] * 2
        clock.now += llm_fallback.PAUSE_S
        assert [await ask("good"), await ask("good too")] == ["llm"] * 2

    seen = limited(scenario, lambda call: failure if "bad" in call.request else "travel")
    assert len(seen.calls) == FAILURES_TO_OPEN + 3


def test_a_rate_limit_pauses_calls_and_refused_requests_do_not(limited):
    async def scenario(ask):
        for number in range(2 * FAILURES_TO_OPEN):
            await ask(f"400 {number}")
        assert [await ask(text) for text in ("a", "429", "b", "a")] == [
            "llm",
            *["default"] * 2,
            "llm",
        ]

    def reply(call):
        status = call.request[:3]
        return (int(status), {"retry-after": "60"}, "") if status.isdigit() else "travel"

    assert limited(scenario, reply).outcomes[-3:] == ["failed", "breaker_open", "cached"]


def test_each_worker_keeps_to_its_share_of_the_calls_in_a_minute(limited):
    async def scenario(ask):
        assert [await ask(f"n {n}") for n in range(5)] == ["llm"] * 3 + ["default"] * 2

    assert len(limited(scenario, lambda call: "travel", llm_per_minute=6, workers=2).calls) == 3


def test_the_cap_on_calls_at_once(limited):
    pair, running, most = threading.Barrier(2), set(), []

    def reply(call):
        running.add(call.request)
        pair.wait(30)
        most.append(len(running))
        pair.wait(30)
        running.remove(call.request)
        return "travel"

    async def scenario(ask):
        sources = await asyncio.gather(*(ask(f"n {n}") for n in range(12)))
        assert sources == ["llm"] * 8 + ["default"] * 4

    limited(scenario, reply, llm_concurrency=2)
    assert max(most) == 2


def test_the_time_limit(limited):
    release = threading.Event()

    async def scenario(ask):
        assert await ask("slow") == "default"
        release.set()

    limited(scenario, lambda call: release.wait(60) and "travel", llm_timeout_ms=50)


def test_a_choice_that_a_list_forced_is_no_label(limited, fixed_router):
    text = "hotel flight taxi"
    others = {"exclude": [fixed_router.route(text).candidates[0].agent]}

    async def scenario(ask):
        await ask("none")
        await ask("none of these", exclude=["travel"])
        assert await ask(text, **others) == "llm"

    seen = limited(scenario, lambda call: "out_of_scope" if "none" in call.request else "billing")
    assert seen.labels == [("none", "out_of_scope")]


@pytest.mark.parametrize(
    "options",
    [
        {"llm": "http://127.0.0.1:1/v1"},
        {"llm_model": "m"},
        {"llm": "127.0.0.1:1", "llm_model": "m"},
        {"llm": "http://127.0.0.1:1/v1", "llm_model": "m", "workers": 2, "llm_concurrency": 1},
    ],
)
def test_a_mistake_in_the_options_stops_the_start(options):
    with pytest.raises(InputError, match="--llm"):
        Settings.load(model=".", **options)
