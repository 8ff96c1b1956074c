import re
import shutil
import subprocess
import sys
from contextlib import suppress
from functools import partial
from uuid import uuid4

import httpx
from fastapi import FastAPI, Request, Response
from openai import OpenAI
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.support.processes import environment, eventually, free_port, run
from tests.support.reach import Caller, gateway, released, runs, write_config
from tests.support.threads import serving


def ended(caller, task_id):
    def record():
        found = caller.get(f"/v1/tasks/{task_id}").json()
        return found["ended_at"] and found

    return eventually(record)


def test_a_rule_makes_a_task_async(caller):
    script = {"until": uuid4().hex}
    accepted = caller.reach("plan a trip", task={"type": "slow"}, context={"travel": script})
    released.add(script["until"])
    assert (accepted.status_code, accepted.json()["status"]) == (202, "running")
    record = ended(caller, accepted.json()["task_id"])
    assert (record["status"], record["input_summary"], record["output_summary"]) == (
        "succeeded",
        "plan a trip",
        "travel: plan a trip",
    )
    assert caller.reach(task={"type": "slow"}, mode="sync").status_code == 200
    assert caller.get("/v1/tasks/absent").status_code == 404


def test_cancelling_stops_the_agents_work(caller):
    context = {"travel": {"sleep": 60}}
    task_id = caller.reach(task={"type": "slow"}, context=context).json()["task_id"]
    eventually(lambda: runs[task_id, "travel"])
    assert caller.delete(f"/v1/tasks/{task_id}").json()["status"] == "cancelled"
    assert eventually(lambda: runs[task_id, "cancelled"]) == 1


def test_tasks_and_webhooks_survive_a_kill(agents, tmp_path):
    receiver, hooks, spans, resources = FastAPI(), [], [], []

    @receiver.post("/hook")
    async def hook(request: Request):
        hooks.append(await request.json())
        return Response(status_code=200 if len(hooks) > 2 else 503)

    @receiver.post("/v1/traces")
    async def collect(request: Request):
        batch = ExportTraceServiceRequest.FromString(await request.body())
        spans.extend(batch.resource_spans[0].scope_spans[0].spans)
        resources.append(batch.resource_spans[0].resource.attributes)
        return Response()

    with serving(receiver) as url:
        config = {
            "callback_hosts": [url.removeprefix("http://")],
            "otlp_endpoint": url,
            "agents": {"a": {"endpoint": f"{agents.url}/plain/a", "mode": "async"}},
        }
        slow = {"target_agent": "a", "context": {"until": "gateway killed"}}
        with gateway(tmp_path, config) as first:
            elsewhere = first.reach(callback_url=f"{agents.url}/plain/hook", **slow)
            assert elsewhere.json()["error"]["code"] == "CALLBACK_NOT_ALLOWED"
            assert (
                "another gateway"
                in run("gateway", "--port", free_port(), cwd=tmp_path, status=2).stderr
            )
            first.reach(task={"id": "again"}, callback_url=f"{url}/hook", **slow)
            first.reach(task={"id": "once"}, idempotent=False, **slow)
            first.server.process.kill()
        released.add("gateway killed")
        named = {"OTEL_SERVICE_NAME": "desk", "OTEL_RESOURCE_ATTRIBUTES": "team=ops%20east"}
        with gateway(tmp_path, config, **named) as second:
            again, once = ended(second, "again"), ended(second, "once")
            assert (again["status"], again["retries"], once["status"]) == ("succeeded", 1, "failed")
            assert "may or may not" in once["error"]["message"]
            eventually(lambda: second.get("/v1/tasks/again").json()["webhook"] == "delivered")
    assert [hook["output"] for hook in hooks] == [{"by": "a"}] * 3
    own = {span.name: span for span in spans if span.trace_id.hex() == again["trace_id"][3:]}
    assert own["agent"].parent_span_id == own["task"].span_id
    resource = {entry.key: entry.value.string_value for entry in resources[-1]}
    assert resource == {"service.name": "desk", "team": "ops east"}
    assert "cause" not in {entry.key for span in spans for entry in span.attributes}


def test_the_configuration_reloads_and_rules_decide_without_the_router(agents, tmp_path):
    (tmp_path / "rules.yaml").write_text("rules: [{agent: a, match: [{field: text, word: rain}]}]")
    config = {"router": f"http://127.0.0.1:{free_port()}", "rules": "rules.yaml"}
    with gateway(
        tmp_path, config | {"agents": {"a": {"endpoint": f"{agents.url}/plain/old"}}}
    ) as caller:
        assert caller.reach("rain").json()["routing"]["decision"]["reason"] == "router_unavailable"
        assert caller.reach("snow").status_code == 404
        write_config(tmp_path, config | {"agents": {"a": {"endpoint": f"{agents.url}/plain/new"}}})
        eventually(lambda: caller.reach("rain").json()["output"] == {"by": "new"})
        write_config(tmp_path, {"agents": {"a": {}}})
        eventually(lambda: not caller.get("/readyz").json()["config_current"])
        assert caller.reach("rain").json()["output"] == {"by": "new"}


def test_the_example_starts_with_one_command(example_model, tmp_path):
    run("init", ".", cwd=tmp_path)
    shutil.copytree(example_model, tmp_path / "model")
    ports = str(free_port()), str(free_port())
    for file in (tmp_path / "gateway.yaml", tmp_path / "example_agents.py"):
        file.write_text(file.read_text().replace("8001", ports[0]))
    with (tmp_path / "gateway.yaml").open("a") as config:  # a model may or may not be in doubt
        config.write("    match_rules: [{field: text, equals: sales report}]\n")
    command = [sys.executable, "example_agents.py", "--port", ports[1]]
    process = subprocess.Popen(command, cwd=tmp_path, env=environment())
    caller = Caller(base_url=f"http://127.0.0.1:{ports[1]}", timeout=60)

    def report():
        with suppress(httpx.TransportError):
            return caller.reach("帮我写个周报").json()["output"]

    try:
        assert eventually(report, 90) == {"summary": "Report: south leads, with 655 orders."}
        broker = {"REACH_BROKER_URL": str(caller.base_url)}
        sorted_out = run("ticket_workflow.py", program="python", cwd=tmp_path, **broker)
        assert sorted_out.stdout.startswith("Your ticket went to it_support_agent.")

        chat = OpenAI(base_url=f"{caller.base_url}/v1", api_key="any").chat.completions
        ask = partial(chat.create, model="auto", metadata={"session_id": "s"})
        first, reply = ({"role": "user", "content": text} for text in ("sales report", "2"))
        for sends_history in (True, False):  # without it, only the session has the options
            question = ask(messages=[first]).choices[0].message
            second = re.search(r"^2\. (.+)$", question.content, re.MULTILINE)[1]
            history = [first, question.to_dict()] if sends_history else []
            assert ask(messages=[*history, reply]).model == second
    finally:
        process.terminate()
    assert process.wait(60) == 0
