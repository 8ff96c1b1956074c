"""The examples of the gateway's pages, as written, but with the test's own servers' addresses."""

import ast
import asyncio
import json
import re
import subprocess
import sys

import pytest
import yaml
from fastapi import FastAPI

from agent_reach import Agent, Workflow
from agent_reach.gateway.config.loader import load_config
from tests.manual.examples import examples_of
from tests.support.processes import environment, eventually
from tests.support.reach import gateway
from tests.support.threads import serving
from tests.support.wire import Raw

ADDRESS = re.compile(r"http://127\.0\.0\.1:\d+")


def examples(page, language):
    return [
        block.code for block in examples_of(f"docs/gateway/{page}.md") if block.language == language
    ]


async def execute(code, **names):
    """An example may use `await` at its top level."""
    if work := eval(compile(code, "example", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), names):
        await work
    return names


@pytest.fixture(scope="module")
def manual(tmp_path_factory):
    """The gateway of chat.md, with README.md's agent and tool beside its own."""
    app = FastAPI()

    @app.post("/v1/chat/completions")
    async def complete(body: dict):
        return {"choices": [{"message": {"role": "assistant", "content": body["model"]}}]}

    @app.post("/write")
    async def write(call: dict):
        return call["arguments"]

    for prefix, code in [
        ("/calendar", examples("README", "python")[0]),
        ("", examples("chat", "python")[1]),
    ]:
        app.mount(prefix, asyncio.run(execute(code))["app"])
    with serving(app) as url:
        config = yaml.safe_load(ADDRESS.sub(url, examples("chat", "yaml")[0]))
        config["admin_keys"] = ["key"]
        config["tools"] = {"calendar.write": {"endpoint": f"{url}/write"}}
        agents = config["agents"]
        agents["report_agent"]["match_rules"] = [{"field": "text", "word": "周报"}]
        agents["calendar_agent"] = {"endpoint": f"{url}/calendar/run", "tools": ["calendar.write"]}
        with gateway(tmp_path_factory.mktemp("manual"), config, LLM_API_KEY="sk") as caller:
            yield caller


def test_the_chat_client_and_the_agent_that_streams(manual, capsys):
    asyncio.run(execute(ADDRESS.sub(manual.server.url, examples("chat", "python")[0])))
    assert capsys.readouterr().out == "本周完成：\n- 上线新版结算\n"


def test_the_envelope_and_the_agent_with_a_tool(manual):
    answer = manual.post("/v1/agent/reach", content=examples("README", "json")[0]).json()
    assert (answer["trace_id"], answer["output"]["summary"]) == ("checkout-81", "my-model")
    manual.post(
        "/v1/grants", json={"user_id": "u", "agent": "calendar_agent", "tool": "calendar.write"}
    )
    booked = manual.reach("Lunch", target_agent="calendar_agent", context={"user_id": "u"}).json()
    assert booked["output"] == {"summary": "Booked.", "event": {"title": "Lunch"}}


def test_the_configuration_loads(tmp_path):
    (tmp_path / "gateway.yaml").write_text(examples("configuration", "yaml")[0], encoding="utf-8")
    (tmp_path / "rules.yaml").write_text("default_agent: general_agent")
    agents = load_config(tmp_path / "gateway.yaml").config.agents
    assert [instance.weight for instance in agents["report_agent"].instances] == [95, 5]


def test_the_agent_that_connects_its_callers_and_the_workflow(manual, monkeypatch):
    agent, caller, workflow = examples("broker", "python")
    broker = {"REACH_BROKER_URL": manual.server.url, "REACH_BROKER_TOKEN": "key"}
    for name, value in broker.items():
        monkeypatch.setenv(name, value)
    with subprocess.Popen([sys.executable, "-c", agent], env=environment(**broker)) as process:
        try:
            eventually(lambda: manual.get("/v1/models/summarize").is_success, 60)
            result = asyncio.run(execute(caller, Agent=Agent))["result"]
            assert result.output_data == {"summary": "..."}
            with Raw(manual.server.url) as client:
                client.register().socket.send(json.dumps(json.loads(examples("broker", "json")[0])))
                assert client.next()["method"] == "TASK_PROGRESS"
                assert client.outcome() == {"summary": "..."}
        finally:
            process.terminate()

    async def run_workflow():
        desk = Agent()

        @desk.register("detect_intent")
        @desk.register("write_reply")
        async def echo(request):
            return {"label": "it"} | request.input_data

        async with desk:
            return (await execute(workflow, Workflow=Workflow))["result"]

    assert asyncio.run(run_workflow()).outputs["reply"]["desk"] == "it"
