"""A training or an evaluation as an MLflow run."""

import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import mlflow
from mlflow.entities import Dataset, DatasetInput, Metric

from router_model.bundle.contents import Bundle
from router_model.errors import cause_of
from training.evaluate.evaluation import Evaluation
from training.evaluate.metrics import by_agent
from training.progress import Progress
from training.report.page import plots_of, wrong_rows
from training.tracking.registry import EXPERIMENT, connected, register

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


def record(run: Run, progress: Progress) -> str | None:
    """Return the run's id. A failure is only a warning, since the bundle and figures are there."""
    try:
        with connected():
            return _log(run)
    except Exception as error:  # each kind of store fails in its own way
        progress.warn(
            f"MLflow did not record this run: {cause_of(error)} The model is not affected. Check "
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
        _log_metrics(run_id, run)
        if run.register:
            register(run.register, manifest)
    return run_id


def _log_inputs(run_id: str, **digests: str) -> None:
    datasets = [Dataset(name, digest, "local", "{}") for name, digest in digests.items() if digest]
    mlflow.MlflowClient().log_inputs(run_id, list(map(DatasetInput, datasets)))


def _log_metrics(run_id: str, run: Run) -> None:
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
