"""A training or an evaluation as an MLflow run."""

import json
import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import mlflow
from mlflow.entities import Dataset, DatasetInput, Metric

from router_model.errors import cause_of
from training.evaluate.display import wrong_rows
from training.evaluate.metrics import by_agent
from training.progress import Progress
from training.report.findings import Findings
from training.report.page import plots_of
from training.tracking import connection
from training.tracking.registry import register

_LOSS_POINTS = 200
_LOCAL_UI = "http://127.0.0.1:5000"  # where `mlflow ui` listens


@dataclass(frozen=True)
class Run:
    kind: str  # train or evaluate
    started: float
    files: Mapping[str, Sequence[Path]]  # by option
    parameters: Mapping[str, object] = field(default_factory=dict)
    losses: Sequence[float] = ()
    register: Path | None = None  # the bundle's folder


@dataclass(frozen=True)
class Recorded:
    run_id: str
    link: str  # to the report
    command: str | None  # that starts the page's server, unless MLflow is one already


def record(run: Run, findings: Findings, page: str, progress: Progress) -> Recorded | None:
    """A failure is only a warning, since the bundle and the figures are there."""
    try:
        with connection.connected():
            return _log(run, findings, page)
    except Exception as error:  # each kind of store fails in its own way
        progress.warn(
            f"MLflow did not record this run: {cause_of(error)} The model is not affected. Check "
            "MLFLOW_TRACKING_URI, and use `reach-router evaluate` to record its figures."
        )
        return None


def _log(run: Run, findings: Findings, page: str) -> Recorded:
    manifest, evaluation = findings.bundle.manifest, findings.evaluation
    name = f"{run.kind}-{manifest.model_version}"
    if run.kind == "evaluate":
        name += f" on {', '.join(path.resolve().name for path in run.files['logs'])}"[:100]
    tags = {"kind": run.kind, "measured_on": evaluation.rows}
    tags["mlflow.note.content"] = f"{findings.headline} {evaluation.basis}"
    client, started = mlflow.MlflowClient(), int(1000 * run.started)
    info = client.create_run(connection.experiment(), started, tags, name).info
    with mlflow.start_run(info.run_id):
        mlflow.log_params(_parameters(run, findings))
        _log_inputs(info.run_id, run, findings)
        _log_metrics(info.run_id, run, findings)
        mlflow.log_text(page, "report.html")
        for name, plot in plots_of(findings).items():
            mlflow.log_text(str(plot), f"plots/{name}.svg")
        _log_table([asdict(figures) for figures in by_agent(evaluation.outcomes)], "agents.json")
        _log_table(wrong_rows(evaluation.outcomes), "wrong_rows.json")
        if run.register:
            register(run.register, manifest)
    return _recorded(info.experiment_id, info.run_id)


def _parameters(run: Run, findings: Findings) -> dict[str, object]:
    """State what the bundle is, which may differ from what the options asked for."""
    bundle, traffic = findings.bundle, findings.bundle.model.traffic
    parameters = {
        **run.parameters,
        **{option: ", ".join(map(str, paths)) for option, paths in run.files.items() if paths},
        "model_version": bundle.manifest.model_version,
        "encoder": bundle.manifest.encoder,
        "precision": bundle.manifest.precision,
        "data_digest": bundle.manifest.data_digest,
        "threshold": bundle.policy.threshold,
        "target_precision": findings.goal.precision,
        "misroute_cost": findings.goal.misroute_cost,
        "fast_path": bundle.model.fast_path is not None,
        "traffic_rows": traffic.rows if traffic else 0,
        "agents": len({agent.name for agent in bundle.agents}),
        "evaluated_rows": len(findings.evaluation.outcomes),
    }
    return {name: value for name, value in parameters.items() if value is not None}


def _log_inputs(run_id: str, run: Run, findings: Findings) -> None:
    logs, evaluation = run.files["logs"], findings.evaluation
    measured = run.files.get("test") or run.files.get("validation") or logs
    inputs = (
        ("training", findings.bundle.manifest.data_digest, logs if run.kind == "train" else ()),
        ("evaluation", evaluation.data_digest, measured),
    )
    datasets = [
        Dataset(name, digest, "local", json.dumps({"uri": ", ".join(map(str, paths))}))
        for name, digest, paths in inputs
        if digest
    ]
    mlflow.MlflowClient().log_inputs(run_id, list(map(DatasetInput, datasets)))


def _log_metrics(run_id: str, run: Run, findings: Findings) -> None:
    metrics, now = findings.evaluation.metrics, int(time.time() * 1000)
    points = [Metric(name, value, now, 0) for name, value in metrics.items() if value is not None]
    stride = max(1, math.ceil(len(run.losses) / _LOSS_POINTS))
    for step in range(0, len(run.losses), stride):
        window = run.losses[step : step + stride]
        points.append(Metric("loss", sum(window) / len(window), now, step))
    mlflow.MlflowClient().log_batch(run_id, points)


def _log_table(rows: Sequence[Mapping[str, Any]], name: str) -> None:
    if rows:
        mlflow.log_table({column: [row[column] for row in rows] for column in rows[0]}, name)


def _recorded(experiment_id: str, run_id: str) -> Recorded:
    """The store's address may hold a password, which is never printed."""
    page = f"/#/experiments/{experiment_id}/runs/{run_id}/artifacts/report.html"
    page += "?workflowType=machine_learning"  # or MLflow's menu is about traces, and hides the runs
    address = urlsplit(store := connection.tracking_uri())
    if address.scheme in ("http", "https"):
        server = address._replace(netloc=address.netloc.rpartition("@")[2], query="").geturl()
        return Recorded(run_id, server.rstrip("/") + page, None)
    is_default = store == connection.default_uri()
    store = f"sqlite:///{connection.DEFAULT_FILE}" if is_default else '"$MLFLOW_TRACKING_URI"'
    return Recorded(run_id, _LOCAL_UI + page, f"mlflow ui --backend-store-uri {store}")
