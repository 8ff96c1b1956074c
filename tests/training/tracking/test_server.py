"""From feedback to a new champion in service, and back, with a real MLflow server."""

import json
import shutil
from functools import partial

import httpx
import pytest

from router_model import Router
from router_model.bundle.contents import Goal
from router_model.bundle.reader import read_bundle
from tests.manual.terminal import Terminal
from tests.support import tiny
from tests.support.commands import call
from tests.support.processes import eventually, service
from tests.support.quick import skip_if_quick
from tests.support.servers import listens

CHAMPION = "models:/reach-router@champion"


@pytest.fixture
def mlflow_server(tmp_path_factory):
    """It holds the artifacts too, so its clients share no file with it."""
    skip_if_quick()
    with Terminal(tmp_path_factory.mktemp("mlflow")) as terminal:
        port = int(terminal.ports["5000"])
        line = "mlflow server --host 127.0.0.1 --backend-store-uri sqlite:///server.db"
        terminal.start(f"MLFLOW_SERVER_ENABLE_JOB_EXECUTION=false {line}", lambda: listens(port))
        httpx.get(f"http://127.0.0.1:{port}/health", timeout=120).raise_for_status()
        yield f"http://127.0.0.1:{port}"


def test_the_weekly_loop(tiny_encoder, fixed_model, mlflow_server, tmp_path):
    folder, store = tmp_path, {"MLFLOW_TRACKING_URI": mlflow_server}
    run = partial(call, cwd=folder, **store)
    tiny.write_rows(folder / "logs.jsonl", tiny.rows(300) + tiny.rows(1, seed=2) * 20)
    tiny.write_rows(folder / "test.jsonl", tiny.rows(30, seed=11))
    shutil.copytree(fixed_model, folder / "first")
    goal = ("--target-precision", "0.9", "--misroute-cost", "3")
    promoted = run("promote", "first", "--logs", "test.jsonl", *goal)
    assert "Version 1 is" in promoted.stdout

    options = ("--store", folder / "store.db", "--mask", "--workers", "2")
    # One client, since each new one reads the CA certificates. A new connection for each request
    # lets either worker take it.
    client = httpx.Client(headers={"Connection": "close"}, timeout=60)
    with client, service(CHAMPION, *options, **store) as started:

        def ask(text):
            return client.post(f"{started.url}/route", json={"text": text}).json()

        def settles_on(version):
            eventually(lambda: {ask("x")["model_version"] for _ in range(10)} == {version}, 30)

        first = ask("x")["model_version"]
        corrections = {
            tiny.rows(1, seed=2)[0]["text"]: "travel",  # twenty older rows say billing
            "invoice refund payment 13812345678": "天气",
            "hotel flight taxi": "out_of_scope",
        }
        for text, agent in corrections.items():
            feedback = {"decision_id": ask(text)["decision_id"], "agent": agent}
            client.post(f"{started.url}/feedback", json=feedback).raise_for_status()
        labels = run("export", "--store", "store.db").stdout
        (folder / "labels.jsonl").write_text(labels, encoding="utf-8")

        sources = "--logs labels.jsonl --logs logs.jsonl --test test.jsonl --report report.html"
        done = run("train", *sources.split(), "--out", "second", "--encoder", tiny_encoder)
        assert "Left out 20 rows" in done.stderr
        assert "has a precision target of 90% and a misroute cost of 3" in done.stderr
        assert f"open {mlflow_server}/#/experiments/" in done.stderr
        inheriting = read_bundle(folder / "second")
        assert (inheriting.goal, inheriting.policy.threshold >= 2 / 3) == (Goal(0.9, 3), True)
        report = (folder / "report.html").read_text(encoding="utf-8")
        assert (
            report.index("about as good")
            < report.index(f"the champion, {first}")
            < report.index("By language")
        )

        compared = run(
            "compare", CHAMPION, "second", "--logs", "test.jsonl", "logs.jsonl", "--json"
        )
        found = json.loads(compared.stdout)
        low, high = found["figures"]["accuracy"]["interval"]
        assert (found["passed"], found["rows"] <= 90, low < 0 < high) == (True, True, True)

        assert found["goal"] == {"precision": 0.9, "misroute_cost": 3}

        tiny.write_rows(folder / "few.jsonl", tiny.rows(3, seed=11))
        tiny.write_rows(folder / "vital.jsonl", [{"text": "hotel flight taxi", "agent": "travel"}])
        options = ("--logs", "few.jsonl", "--must-pass", "vital.jsonl")
        refused = run("promote", *options, status=1).stdout
        for cause in ('"hotel flight taxi" must go to travel', "needs 30", "Not promoted"):
            assert cause in refused
        assert "Version 2 is" in run("promote", "--logs", "test.jsonl").stdout
        settles_on(Router.load(folder / "second").manifest.model_version)
        for text, agent in corrections.items():
            assert (ask(text)["agent"] or ask(text)["reason"]) == agent
        assert ask("invoice refund payment")["agent"] == "billing"

        run("rollback")
        settles_on(first)
    assert not (folder / "mlflow.db").exists()
