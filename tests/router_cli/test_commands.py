import json
import shutil
from functools import partial

import pytest

from tests.support import tiny
from tests.support.commands import call
from tests.support.processes import run


def test_init_then_check(tmp_path):
    run("init", "space", cwd=tmp_path)
    found = json.loads(
        run("check", "--logs", "space/logs", "space/test", "--json", cwd=tmp_path).stdout
    )
    assert found["rows"] == sum(found["agents"].values()) > 500
    assert found["skipped"] == 0
    assert "already holds" in run("init", "space", cwd=tmp_path, status=2).stderr


def test_evaluate_repeats_what_train_measured(tiny_workspace, tiny_model, tmp_path):
    shutil.copy(tiny_workspace / "mlflow.db", tmp_path)  # other tests read the original meanwhile
    trained = json.loads((tiny_workspace / "printed.json").read_text())
    logs = tiny_workspace / "test.jsonl"
    done = call("evaluate", tiny_model, "--logs", logs, "--json", cwd=tmp_path)
    measured = json.loads(done.stdout)
    # The baseline learns from the logs, which only `train` has.
    assert trained.pop("baseline_tfidf_accuracy") > 0
    assert measured["baseline_tfidf_accuracy"] is None
    assert {name for name in trained if trained[name] != measured[name]} == {"latency_ms", "run_id"}


def test_route_keeps_the_order_and_needs_no_labels(tiny_model, tmp_path):
    texts = ["rain snow wind", "", "hotel flight taxi"]
    tiny.write_rows(tmp_path / "in.jsonl", [{"text": text} for text in texts])
    lines = run("route", tiny_model, "--input", "in.jsonl", cwd=tmp_path).stdout.splitlines()
    assert [json.loads(line)["agent"] for line in lines] == ["天气", "general", "travel"]
    shown = call("route", tiny_model, texts[0], "--explain", "--split", cwd=tmp_path).stdout
    assert shown.startswith("天气  (by model")
    assert "nearest example" in shown


def test_route_takes_the_context_of_one_request(fixed_model, tmp_path):
    route = partial(call, "route", fixed_model, "hotel flight taxi", "--context", cwd=tmp_path)
    assert route('{"user": {"tier": "vip"}}').stdout.startswith('concierge  (by rule "vip"')
    assert route('{"user": {"tier": "basic"}}').stdout.startswith("travel")
    assert "context" in route("tier=vip", status=2).stderr


def test_route_takes_a_current_agent_and_prints_the_ask(tiny_model, tmp_path):
    def routed(*arguments):
        return call("route", tiny_model, *arguments, cwd=tmp_path).stdout.splitlines()

    assert routed("👍", "--current-agent", "travel")[0].startswith("travel  (by model")
    rows = [{"text": "👍", "current_agent": "billing"}, {"text": "👍"}]
    tiny.write_rows(tmp_path / "in.jsonl", rows)
    lines = routed("--input", "in.jsonl", "--current-agent", "travel")
    assert [json.loads(line)["agent"] for line in lines] == ["billing", "travel"]
    tagged = "<system-reminder>refund</system-reminder>hotel flight taxi"
    assert "Ask: hotel flight taxi" in routed(tagged, "--explain")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train --logs one.jsonl --out model", "at least two agents"),
        ("train --logs absent.csv --out model", "absent.csv"),
        ("train --logs logs.jsonl --rules bad.yaml --out model", "bad.yaml, line 1"),
        ("train --logs logs.jsonl --encoder ./absent --out model", "Cannot load the encoder"),
        ("train --logs logs.jsonl --target-precision 95 --out model", "between 0 and 1"),
        ("train --out model", "--logs"),
        ("prepare --out all.jsonl", "--logs"),
        ("route . hello", "not a model bundle"),
        ("route model", "--input"),
        ("serve model --host 0.0.0.0", "REACH_API_KEYS"),
    ],
)
def test_a_mistake_is_one_message(tiny_model, tmp_path, monkeypatch, arguments, message):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    shutil.copytree(tiny_model, tmp_path / "model")
    tiny.write_rows(tmp_path / "logs.jsonl", tiny.rows(10))
    tiny.write_rows(tmp_path / "one.jsonl", tiny.rows(10)[:10])
    (tmp_path / "bad.yaml").write_text("rules: [{name: r}]")
    start = run if arguments.startswith("serve") else call  # a server sets up its process's logs
    done = start(*arguments.split(), cwd=tmp_path, status=2)
    assert "Traceback" not in done.stderr
    assert done.stdout == ""
    assert message in done.stderr.partition("error: ")[2]
    assert (tmp_path / "model/manifest.json").read_bytes() == (
        tiny_model / "manifest.json"
    ).read_bytes()


def test_dvc_repeats_only_what_changed(tiny_encoder, tiny_workspace, tmp_path):
    call("init", ".", cwd=tmp_path)
    shutil.copy(tiny_workspace / "mlflow.db", tmp_path)  # a new one takes seconds to migrate
    tiny.write_rows(tmp_path / "logs" / "requests.jsonl", tiny.rows(300))
    with (tmp_path / "params.yaml").open("a") as parameters:
        parameters.write(f"  encoder: {tiny_encoder}\n  no-fast-path: true\n")

    def stages_run():
        lines = run("repro", program="dvc", cwd=tmp_path).stdout.splitlines()
        return [line.split("'")[1] for line in lines if line.startswith("Running stage")]

    assert stages_run() == ["prepare", "train", "evaluate"]
    tiny.write_rows(tmp_path / "test" / "requests.jsonl", tiny.rows(5, seed=1))
    assert stages_run() == ["evaluate"]
    assert "macro_f1" in run("metrics", "show", program="dvc", cwd=tmp_path).stdout
