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
from training.evaluate.terms import Terms
from training.pipeline.runs import evaluation_run
from training.progress import Progress
from training.tracking.connection import connected, experiment
from training.tracking.promotion import current_champion, promote
from training.tracking.registry import register, registry
from training.tracking.sources import on_disk

TEST = rows(12, seed=11)


@pytest.fixture(autouse=True)
def own_store(tiny_workspace, tmp_path, monkeypatch):
    shutil.copy(tiny_workspace / "mlflow.db", tmp_path)  # a new one takes seconds to migrate
    kept = {name: value for name, value in os.environ.items() if not name.startswith("MLFLOW_")}
    ours = {"REACH_REGISTERED_MODEL": "team.routers.support", "MLFLOW_EXPERIMENT_NAME": "/team"}
    monkeypatch.setattr(os, "environ", kept | ours)
    monkeypatch.chdir(tmp_path)


def test_a_goal_outlives_a_model_that_lacks_it_and_a_service_follows_with_no_link(
    tiny_model, released_model, monkeypatch
):
    monkeypatch.delattr(os, "symlink")
    with connected(), mlflow.start_run(experiment_id=experiment()):
        mlflow.log_param("target_precision", 0.9)  # all that the first release kept of it
        register(released_model, read_bundle(released_model).manifest)
    assert promote(None, TEST, Terms(), Progress()).verdict.goal == Goal(0.9)

    with on_disk(Path("models:/team.routers.support@champion"), following=True) as folder:

        def serves(model):
            manifests = [(one / "manifest.json").read_bytes() for one in (folder, model)]
            return len(set(manifests)) == 1 and Router.load(folder).route("hotel taxi visa").agent

        assert serves(released_model) == "travel"
        costly = Terms(asked=Goal(misroute_cost=2), tolerance=0.5)
        assert promote(tiny_model, TEST, costly, Progress()).champion == "2"
        assert current_champion()[1].goal == Goal(0.9, 2)
        assert eventually(lambda: serves(tiny_model)) == "travel"
        with registry() as models:
            models.roll_back()
        assert current_champion()[1].goal == Goal(0.9)
        assert eventually(lambda: serves(released_model)) == "travel"
        assert all((released_model / file.name).exists() for file in folder.iterdir())


def test_evaluations_can_be_told_apart_and_link_to_their_reports(tiny_model):
    for name, threshold in (("march.csv", None), ("april.csv", 0.97)):
        files, terms = {"logs": [Path("logs", name)]}, Terms(threshold=threshold)
        result = evaluation_run(tiny_model, TEST[:2], terms, files, Progress())
        recorded = mlflow.get_run(result.run.run_id)
        assert recorded.info.run_name.endswith(f" on {name}")
        assert recorded.data.params["logs"] == f"logs/{name}"
        assert recorded.data.params["threshold"] == str(threshold or 0.5)
        assert f"/runs/{result.run.run_id}/artifacts/report.html?" in result.run.link
        assert result.run.command == "mlflow ui --backend-store-uri sqlite:///mlflow.db"
    assert mlflow.get_experiment(recorded.info.experiment_id).name == "/team"


def test_a_name_that_no_uri_can_hold_is_refused():
    os.environ["REACH_REGISTERED_MODEL"] = "team/router"
    with pytest.raises(InputError, match="REACH_REGISTERED_MODEL"):
        current_champion()
