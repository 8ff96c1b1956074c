"""A training or an evaluation as an MLflow run."""

import logging
import math
import os
import sys
import time
import warnings
from collections.abc import Mapping, Sequence
from contextlib import redirect_stdout
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

import mlflow
from mlflow.entities import Dataset, DatasetInput, Metric

from router_model.bundle import Bundle
from training.evaluation.evaluate import Evaluation
from training.evaluation.metrics import by_agent
from training.listener import Listener
from training.reporting.page import plots_of, wrong_rows

EXPERIMENT = "reach-router"
REGISTERED_MODEL = "reach-router"

_LOSS_POINTS = 200


@dataclass(frozen=True)
class Run:
    kind: str  # train or evaluate
    bundle: Bundle
    evaluation: Evaluation
    page: str
    parameters: Mapping[str, object] = field(default_factory=dict)
    losses: Sequence[float] = ()
    register: Path | None = None  # the bundle's folder


def record(run: Run, listener: Listener) -> str | None:
    """The run's id. A failure is only a warning, since the bundle and the figures are there."""
    # By default MLflow retries an unreachable server for minutes.
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")
    os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
    # Its default would copy the names of the user's environment variables into the model.
    os.environ.setdefault("MLFLOW_RECORD_ENV_VARS_IN_MODEL_LOGGING", "false")
    os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
    logging.getLogger("mlflow").setLevel(logging.ERROR)
    store = os.environ.get("MLFLOW_TRACKING_URI") or f"sqlite:///{Path('mlflow.db').resolve()}"
    try:
        # MLflow prints notices and forces warnings, and standard output is for results.
        with warnings.catch_warnings(record=True), redirect_stdout(sys.stderr):
            mlflow.set_tracking_uri(store)
            return _log(run)
    except Exception as error:  # each kind of store fails in its own way
        cause = (str(error).strip() or type(error).__name__).splitlines()[0][:300]
        listener.warn(
            f"MLflow did not record this run: {cause} The model is not affected. Check "
            "MLFLOW_TRACKING_URI, and use `reach-router evaluate` to record its figures."
        )
        return None


def _log(run: Run) -> str:
    manifest, evaluation = run.bundle.manifest, run.evaluation
    mlflow.set_experiment(EXPERIMENT)
    with mlflow.start_run(
        run_name=f"{run.kind}-{manifest.model_version}",
        tags={"kind": run.kind},
        description=evaluation.basis,
    ) as active:
        run_id: str = active.info.run_id
        mlflow.log_params(
            {
                **run.parameters,
                "model_version": manifest.model_version,
                "encoder": manifest.encoder,
                "precision": manifest.precision,
                "data_digest": manifest.data_digest,
                "threshold": run.bundle.policy.threshold,
                "agents": len(run.bundle.agents),
                "evaluated_rows": len(evaluation.outcomes),
            }
        )
        _log_inputs(run_id, training=manifest.data_digest, evaluation=evaluation.data_digest)
        _log_figures(run_id, run)
        if run.register:
            _register(run.register)
    return run_id


def _log_inputs(run_id: str, **digests: str) -> None:
    inputs = [
        DatasetInput(Dataset(name, digest, "local", "{}"))
        for name, digest in digests.items()
        if digest
    ]
    mlflow.MlflowClient().log_inputs(run_id, inputs)


def _log_figures(run_id: str, run: Run) -> None:
    metrics, outcomes = run.evaluation.metrics, run.evaluation.outcomes
    now = int(time.time() * 1000)
    points = [Metric(name, value, now, 0) for name, value in metrics.items() if value is not None]
    stride = max(1, math.ceil(len(run.losses) / _LOSS_POINTS))
    for step in range(0, len(run.losses), stride):
        window = run.losses[step : step + stride]
        points.append(Metric("loss", sum(window) / len(window), now, step))
    mlflow.MlflowClient().log_batch(run_id, points)
    mlflow.log_text(run.page, "report.html")
    for name, plot in plots_of(run.evaluation, run.bundle).items():
        mlflow.log_text(str(plot), f"plots/{name}.svg")
    _log_table([asdict(figures) for figures in by_agent(outcomes)], "agents.json")
    _log_table(wrong_rows(outcomes), "wrong_rows.json")


def _log_table(rows: Sequence[Mapping[str, Any]], name: str) -> None:
    if rows:
        mlflow.log_table({column: [row[column] for row in rows] for column in rows[0]}, name)


def _register(folder: Path) -> None:
    logged = mlflow.pyfunc.log_model(
        name="router",
        python_model=str(Path(__file__).with_name("pyfunc_model.py")),
        artifacts={"bundle": str(folder)},
        pip_requirements=[f"reach-router>={version('reach-router')}", "pandas"],
    )
    mlflow.register_model(logged.model_uri, REGISTERED_MODEL)
