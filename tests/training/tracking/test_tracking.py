import json
from datetime import datetime
from pathlib import Path

import mlflow
import pandas
import pytest

from router_model import Router
from tests.support import tiny
from tests.support.commands import call
from tests.support.processes import free_port

METRICS = "accuracy top3_accuracy macro_f1 calibration_error coverage routed_precision latency_ms"


@pytest.fixture
def store(tiny_workspace, monkeypatch):
    monkeypatch.chdir(tiny_workspace)
    mlflow.set_tracking_uri(f"sqlite:///{tiny_workspace / 'mlflow.db'}")
    return mlflow.MlflowClient()


def test_training_is_a_run_with_its_report(store, tiny_workspace):
    printed = json.loads((tiny_workspace / "printed.json").read_text())
    recorded = store.get_run(printed["run_id"])
    assert store.get_experiment(recorded.info.experiment_id).name == "reach-router"
    for name in (*METRICS.split(), "baseline_rules_accuracy", "baseline_tfidf_accuracy"):
        assert recorded.data.metrics[name] == printed[name]
    assert printed["accuracy"] == 60 / 61  # one test row is mislabelled on purpose
    losses = [point.value for point in store.get_metric_history(printed["run_id"], "loss")]
    assert sum(losses[:5]) > sum(losses[-5:])
    assert recorded.data.params["data_digest"] in {
        given.dataset.digest for given in recorded.inputs.dataset_inputs
    }
    folder = Path(store.download_artifacts(printed["run_id"], ""))
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert (page.count("<svg"), page.count("<script"), "&lt;script" in page) == (3, 0, True)
    assert "天气" in (folder / "plots" / "confusion_matrix.svg").read_text(encoding="utf-8")
    parameters = recorded.data.params
    assert parameters["test"] == "test.jsonl"
    trained_at = datetime.fromisoformat(Router.load(tiny_workspace / "model").manifest.created_at)
    assert recorded.info.start_time / 1000 < trained_at.timestamp()
    assert "travel" in json.loads((folder / "wrong_rows.json").read_bytes())["data"][0]


def test_the_registered_model_routes(store, tiny_router):
    model = mlflow.pyfunc.load_model("models:/reach-router/1")
    texts = ["hotel flight taxi", "rain snow wind"]
    expected = [tiny_router.route(text).confidence for text in texts]
    for given in (texts, pandas.DataFrame({"text": texts}), [{"text": text} for text in texts]):
        assert [decision["confidence"] for decision in model.predict(given)] == expected


def test_the_bundle_is_kept_when_mlflow_is_down(tiny_encoder, tmp_path):
    tiny.write_rows(tmp_path / "logs.jsonl", tiny.rows(300))
    options = ("--logs", "logs.jsonl", "--encoder", tiny_encoder, "--no-fast-path")
    store = {"MLFLOW_TRACKING_URI": f"http://127.0.0.1:{free_port()}"}
    store["MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR"] = "0"  # it still retries, without the waits
    done = call("train", *options, "--out", "model", cwd=tmp_path, **store)
    assert "MLflow did not record" in done.stderr
    assert "scored by the model before it saw them" in done.stdout
    assert Router.load(tmp_path / "model").route("rain snow wind").agent == "天气"
