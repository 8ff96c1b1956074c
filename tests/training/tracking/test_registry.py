"""The registry as the commands use it, on a real store, under a name of the user's own."""

import os
import shutil
from pathlib import Path

import mlflow
import pytest

from router_model import InputError, Router
from router_model.bundle.contents import Goal
from router_model.bundle.reader import read_bundle
from tests.support.judging import rows
from tests.support.processes import eventually
from training.evaluate.criteria import Criteria
from training.options import Options
from training.pipeline.recalibration import recalibrate
from training.pipeline.runs import current_champion, evaluation_run, promote
from training.progress import Progress
from training.tracking.registry import experiment, register, registry
from training.tracking.sources import on_disk

TEST = rows(12, seed=11)
FILES = {"logs": [Path("test.jsonl")]}


@pytest.fixture(autouse=True)
def own_store(tiny_workspace, tmp_path, monkeypatch):
    shutil.copy(tiny_workspace / "mlflow.db", tmp_path)  # a new one takes seconds to migrate
    kept = {name: value for name, value in os.environ.items() if not name.startswith("MLFLOW_")}
    ours = {"REACH_REGISTERED_MODEL": "team.routers.support", "MLFLOW_EXPERIMENT_NAME": "/team"}
    monkeypatch.setattr(os, "environ", kept | ours)
    monkeypatch.chdir(tmp_path)


def test_a_goal_outlives_a_model_that_lacks_it_and_a_service_follows_with_no_link(
    fixed_model, released_model, monkeypatch
):
    monkeypatch.delattr(os, "symlink")
    with registry(), mlflow.start_run(experiment_id=experiment()):
        mlflow.log_param("target_precision", 0.9)  # all that the first release kept of it
        register(released_model, read_bundle(released_model).manifest, "")
    assert promote(None, TEST, Criteria(), FILES, Progress()).gate.goal == Goal(0.9)

    with on_disk(Path("models:/team.routers.support@champion"), following=True) as folder:

        def serves(model):
            manifests = [(one / "manifest.json").read_bytes() for one in (folder, model)]
            return len(set(manifests)) == 1 and Router.load(folder).route("hotel taxi visa").agent

        assert serves(released_model) == "travel"
        costly = Criteria(goal=Goal(misroute_cost=2), tolerance=0.5)
        assert promote(fixed_model, TEST, costly, FILES, Progress()).champion == "2"
        assert current_champion()[1].goal == Goal(0.9, 2)
        assert eventually(lambda: serves(fixed_model)) == "travel"
        with registry() as models:
            models.roll_back()
        assert current_champion()[1].goal == Goal(0.9)
        assert eventually(lambda: serves(released_model)) == "travel"
        assert all((released_model / file.name).exists() for file in folder.iterdir())


def test_evaluations_can_be_told_apart_and_link_to_their_reports(fixed_model, tmp_path):
    bundle, names = read_bundle(fixed_model), []
    for given, threshold in ((TEST[:2], None), (TEST[:2], 0.97), (TEST[2:4], None)):
        result = evaluation_run(bundle, given, Criteria(threshold=threshold), FILES, Progress())
        recorded = mlflow.get_run(result.run_id)
        names.append(recorded.info.run_name)
        assert recorded.data.params["threshold"] == str(threshold or 0.5)
        assert f"/runs/{result.run_id}/artifacts/report.html?" in result.way_to_report
        assert "`MLFLOW_DISABLE_TELEMETRY=true mlflow ui " in result.way_to_report
        assert f"--backend-store-uri sqlite:///{tmp_path}/mlflow.db`" in result.way_to_report
    assert names[0] == names[1] != names[2]
    assert " on test.jsonl #" in names[0]
    assert mlflow.get_experiment(recorded.info.experiment_id).name == "/team"


def test_a_calibrated_copy_has_figures_and_a_source_and_rollback_passes_a_deleted_version(
    fixed_model, tmp_path
):
    with registry() as models, pytest.raises(InputError, match="no earlier champion"):
        models.roll_back()
    source, client = read_bundle(fixed_model), mlflow.MlflowClient()
    for seed in (5, 6):
        out = tmp_path / str(seed)
        recalibrate(fixed_model, source, rows(15, seed), Options(), out, Progress())
    for model in (fixed_model, tmp_path / "5", tmp_path / "6"):
        promoted = promote(model, TEST, Criteria(), FILES, Progress())
    copy = client.get_model_version(models.name, promoted.champion)
    assert (str(copy.version), copy.tags["weights_from"]) == ("3", f"models:/{models.name}/1")
    assert f"(#/models/{models.name}/versions/1)" in copy.description
    run = client.get_run(copy.run_id).data
    assert f"accuracy {run.metrics['accuracy']:.1%}" in copy.description
    assert "is the champion" not in run.tags["mlflow.note.content"]
    client.delete_model_version(models.name, "2")
    with registry() as models:
        assert models.roll_back() == models.champion() == "1"


def test_a_name_that_no_uri_can_hold_is_refused():
    os.environ["REACH_REGISTERED_MODEL"] = "team/router"
    with pytest.raises(InputError, match="REACH_REGISTERED_MODEL"):
        current_champion()
