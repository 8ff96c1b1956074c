"""The same tests for both SDKs. Node's is installed from the file that `npm pack` makes."""

import json
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.manual.examples import examples_of
from tests.support.processes import ROOT, environment, eventually
from tests.support.reach import gateway
from tests.support.wire import Raw, Wire

SCRIPTED = Path(__file__).with_name("scripted")


def node_command(folder):
    def npm(*arguments, cwd):
        subprocess.run(["npm", *arguments, "--no-audit", "--no-fund"], cwd=cwd, check=True)

    source = shutil.copytree(
        ROOT / "sdk-node", folder / "source", ignore=shutil.ignore_patterns("node_modules")
    )
    npm("install", cwd=source)
    npm("pack", cwd=source)
    (folder / "package.json").write_text("{}")
    npm("install", next(source.glob("*.tgz")), cwd=folder)
    shutil.copy(SCRIPTED / "agent.mts", folder)
    types = ["--typeRoots", source / "node_modules/@types", "--types", "node", "--skipLibCheck"]
    options = ["--strict", "--module", "nodenext", "--target", "es2022", *types]
    subprocess.run(
        [source / "node_modules/.bin/tsc", *options, "agent.mts"], cwd=folder, check=True
    )
    return ["node", folder / "agent.mjs"]


@pytest.fixture(scope="module")
def broker(agents, tmp_path_factory):
    folder = tmp_path_factory.mktemp("broker")
    (folder / "tools.yaml").write_text(
        "agents: [{name: python, tools: [t]}, {name: node, tools: [t]}]"
    )
    rules = [{"agent": n, "match": [{"field": "text", "equals": n}]} for n in ("python", "node")]
    (folder / "rules.yaml").write_text(json.dumps({"rules": rules}))
    config = {
        "rules": "rules.yaml",
        "admin_keys": ["key"],
        "heartbeat_ms": 1000,
        "capabilities": "tools.yaml",
        "tools": {"t": {"endpoint": f"{agents.url}/plain/t"}},
        "agents": {"billing": {"endpoint": f"{agents.url}/sdk/billing/run"}},
    }
    with gateway(folder, config) as caller:
        yield caller


def listed(broker, name):
    return next(
        (agent for agent in broker.get("/v1/agents").json()["agents"] if agent["id"] == name), {}
    )


@pytest.fixture(scope="module", params=["python", "node"])
def sdk(request, broker, tmp_path_factory):
    name, command = request.param, [sys.executable, SCRIPTED / "agent.py"]
    if name == "node":
        command = node_command(tmp_path_factory.mktemp("node"))
    with closing(Wire(broker.server.url)) as wire, Raw(broker.server.url) as client:
        client.register()
        process = subprocess.Popen(command, env=environment(REACH_BROKER_URL=wire.url))

        def do(script, **options):
            client.request(f"{name}.do", script, **options)
            return client.outcome()

        try:
            eventually(lambda: listed(broker, name).get("status") == "online", 60)
            yield SimpleNamespace(
                name=name, work=f"{name}.do", command=command, wire=wire, client=client, do=do
            )
        finally:
            process.terminate()
        assert process.wait(20) == 0


def test_results_failures_and_progress(sdk, broker):
    assert sdk.do({"echo": "你好🙂"})["echo"] == "你好🙂"
    failed, raised = (
        broker.reach(task={"input": {how: 1}}, capability=sdk.work) for how in ("fail", "raise")
    )
    assert (failed.json()["output"], "no luck" in failed.text) == ("half", True)
    assert (raised.status_code, "Error." in raised.text, "secret" in raised.text) == (
        502,
        True,
        False,
    )
    relayed = sdk.do(
        {"call": {"capability": sdk.work, "given": {"progress": ["a", "b"], "echo": 1}}}
    )
    assert (relayed["pieces"], relayed["output"]["echo"]) == (["a", "b"], 1)
    assert sdk.do({"call": {"capability": "absent", "given": 1}}) == {"code": "AGENT_NOT_FOUND"}


def test_an_agent_gets_the_routers_decision(sdk, broker):
    assert sdk.do({"routing": 1}) == {"decision_id": None, "candidates": []}
    routed = broker.reach(task={"input": {"routing": 1, "text": sdk.name}}).json()
    assert routed["output"]["decision_id"] == routed["routing"]["decision"]["decision_id"]


def test_tools_and_other_agents_get_the_user(sdk, broker, agents):
    as_ann = {"payload": {"context": {"user_id": "ann"}}}
    assert sdk.do({"agent": "billing"}, **as_ann)["user"] == "ann"
    assert sdk.do({"tool": "t"}, **as_ann) == "TOOL_PERMISSION_DENIED"
    broker.post("/v1/grants", json={"user_id": "ann", "agent": sdk.name, "tool": "t"})
    assert sdk.do({"tool": "t"}, **as_ann)["output"] == {"by": "t"}
    assert sdk.do({"agent": sdk.name}) == "CALL_LOOP"


def test_large_data_travels_by_reference(sdk, broker):
    script = {"call": {"capability": sdk.work, "given": {"echo": "长" * 700_000}}}
    reference = broker.reach(task={"input": script}, capability=sdk.work).json()["output"]
    assert broker.get(reference["$ref"]).json()["output"]["echo"] == "长" * 700_000


def test_a_callback_a_workflow_and_an_update(sdk, broker):
    sdk.do(
        {"call": {"capability": sdk.work, "given": {"echo": 9}, "callback": "local://test/done"}}
    )
    assert eventually(lambda: sdk.do({"report": "-"})["called_back"]) == [{"echo": 9, "user": None}]
    assert sdk.do({"workflow": True})["b"]["echo"] == 5
    sdk.do({"tags": {"zone": "east"}})
    assert listed(broker, sdk.name)["tags"] == {"zone": "east"}


def test_cancelling_reaches_the_handler(sdk, broker):
    task_id = broker.reach(task={"input": {"sleep": 60}}, capability=sdk.work, mode="async").json()[
        "task_id"
    ]
    eventually(lambda: sdk.do({"report": task_id})["runs"])
    broker.delete(f"/v1/tasks/{task_id}")
    assert eventually(lambda: sdk.do({"report": "cancelled"})["runs"]) == 1


def test_a_handler_that_timed_out_is_stopped(sdk, broker):
    def runs(name):
        return sdk.do({"report": name})["runs"]

    before = runs("cancelled")
    silent = sdk.client.request(sdk.work, {"sleep": 60}, timeout_ms=500)
    assert sdk.client.outcome() == "RESPONSE_TIMEOUT"
    task = {"input": {"sleep": 60, "progress": [1]}}
    accepted = broker.reach(task=task, capability=sdk.work, timeout_ms=500).json()
    assert accepted["error"]["code"] == "AGENT_TIMEOUT"
    # A stop that comes with its request, on a slow machine, keeps the handler from starting.
    eventually(lambda: runs("cancelled") - before == runs(silent) + runs(accepted["task_id"]))


def test_a_retry_collects_a_late_result_instead_of_stopping_the_handler(sdk):
    retries = {"max_retries": 20, "backoff": "fixed", "base_delay_ms": 0}
    task_id = sdk.client.request(sdk.work, {"sleep": 1}, timeout_ms=700, retry_policy=retries)
    assert sdk.client.outcome() == {"echo": None, "user": None}
    assert sdk.do({"report": task_id})["runs"] == 1


def test_pieces_of_text_and_half_an_emoji(sdk):
    assert sdk.do({"cut": True}) == "hi \ufffd"
    relayed = sdk.do({"call": {"capability": sdk.work, "given": {"stream": ["a"]}}})
    assert relayed["pieces"] == [{"delta": "a"}]


def test_a_lost_response_is_sent_again_and_the_handler_runs_once(sdk):
    sdk.wire.loses_next_over = 10_000
    retries = {"max_retries": 20, "backoff": "fixed", "base_delay_ms": 100}
    long = {"echo": "x" * 10_000}
    task_id = sdk.client.request(sdk.work, long, timeout_ms=800, retry_policy=retries)
    payload = sdk.client.next()["result"]["payload"]
    assert (payload["success"], sdk.wire.loses_next_over) == (True, None)
    assert payload["routing"]["attempts"][0]["error"]["code"] == "AGENT_TIMEOUT"
    assert sdk.do({"report": task_id})["runs"] == 1


def test_a_running_task_and_its_own_call_outlive_a_broken_connection(sdk, broker):
    with Raw(broker.server.url) as called:
        called.register(capabilities=[work := f"for {sdk.name}"])
        task_id = sdk.client.request(sdk.work, {"call": {"capability": work, "given": 2}})
        request, before = called.next(), sdk.wire.connections
        sdk.wire.cut()
        eventually(lambda: sdk.wire.connections > before)
        called.answer(request)
        assert sdk.client.outcome()["output"] == called.id
        assert called.is_quiet()
    assert (sdk.do({"report": task_id})["runs"], sdk.wire.connections) == (1, before + 1)


def test_a_silent_broker_is_left_and_found_again(sdk, broker):
    before = sdk.wire.connections
    sdk.wire.freeze()
    eventually(lambda: sdk.wire.connections > before)
    eventually(lambda: listed(broker, sdk.name)["status"] == "online")
    assert sdk.do({"echo": 3})["echo"] == 3


def test_a_second_process_with_the_same_id_stops_with_the_reason(sdk, broker):
    env = environment(REACH_BROKER_URL=broker.server.url)
    second = subprocess.run(sdk.command, env=env, capture_output=True, text=True, timeout=60)
    assert (second.returncode, "AGENT_ID_TAKEN" in second.stderr) == (1, True)


def test_the_manuals_agent_for_node(sdk, broker):
    if sdk.name != "node":
        pytest.skip("test_manual.py runs the examples in Python")
    (code,) = (
        block.code for block in examples_of("docs/gateway/broker.md") if block.language == "js"
    )
    (file := sdk.command[1].with_name("manual.mjs")).write_text(code)
    env = environment(REACH_BROKER_URL=broker.server.url, REACH_BROKER_TOKEN="key")
    with subprocess.Popen(["node", file], env=env) as process:
        try:
            eventually(lambda: listed(broker, "translator-1").get("status") == "online", 60)
            assert broker.reach("你好", capability="translate").json()["output"] == {"text": "你好"}
        finally:
            process.terminate()


def test_importing_the_python_sdk_loads_no_model_code():
    code = "import sys, agent_reach; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert loaded.isdisjoint({"router_model", "numpy", "onnxruntime", "agent_reach.gateway"})
