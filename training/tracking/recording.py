"""A training, an evaluation or a promotion as an MLflow run."""

import json
import math
import shlex
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlsplit

import mlflow
from mlflow.entities import Dataset, DatasetInput, Metric

from training.data.rows import data_digest
from training.evaluate.metrics import by_agent, shown
from training.evaluate.outcomes import wrong_rows
from training.report.page import Report
from training.tracking.registry import default_uri, experiment, register, tracking_uri

_LOSS_POINTS = 200
_LOCAL_UI = "http://127.0.0.1:5000"  # where `mlflow ui` listens
_SUMMARY = ("accuracy", "agreement", "coverage", "routed_precision", "calibration_error")


@dataclass(frozen=True)
class Run:
    kind: Literal["train", "evaluate", "promote"]
    started: float
    files: Mapping[str, Sequence[Path]]  # by option
    parameters: Mapping[str, object] = field(default_factory=dict)
    losses: Sequence[float] = ()
    register: Path | None = None  # the bundle's folder


def record(run: Run, report: Report) -> Any:
    """Return MLflow's `RunInfo`. Every name says which rows the figures are of."""
    manifest, evaluation = report.bundle.manifest, report.evaluation
    digest = data_digest(outcome.row for outcome in evaluation.outcomes)
    files = run.files.get("test") or run.files.get("validation") or run.files["logs"]
    rows = f"{', '.join(path.resolve().name for path in files)[:100]} #{digest[:6]}"
    figures = [(name, report.metrics.get(name)) for name in _SUMMARY]
    summary = ", ".join(f"{name} {shown(name, x)}" for name, x in figures if x is not None)
    summary = f"{evaluation.basis} On {rows}: {summary or 'no figures'}."
    tags = {"kind": run.kind, "measured_on": evaluation.measured_on, "rows": rows}
    tags["mlflow.note.content"] = f"{report.headline} {summary}"
    client, name = mlflow.MlflowClient(), f"{run.kind}-{manifest.model_version} on {rows}"
    info = client.create_run(experiment(), int(1000 * run.started), tags, name).info
    datasets = [_dataset(rows, digest, files)]
    if run.kind == "train":
        datasets.append(_dataset("training", manifest.data_digest, run.files["logs"]))
    with mlflow.start_run(info.run_id):
        mlflow.log_params(_parameters(run, report))
        client.log_inputs(info.run_id, datasets)
        client.log_batch(info.run_id, _metrics(run, report, rows, digest))
        mlflow.log_text(report.page, "report.html")
        for name, plot in report.plots.items():
            mlflow.log_text(str(plot), f"plots/{name}.svg")
        _log_table([asdict(agent) for agent in by_agent(evaluation.outcomes)], "agents.json")
        _log_table(wrong_rows(evaluation.outcomes), "wrong_rows.json")
        if run.register:
            register(run.register, manifest, summary)
    return info


def way_to_report(info: Any) -> str:
    """The store's address may hold a password, which is never printed."""
    page = f"/#/experiments/{info.experiment_id}/runs/{info.run_id}/artifacts/report.html"
    page += "?workflowType=machine_learning"  # or MLflow's menu is about traces, and hides the runs
    address = urlsplit(store := tracking_uri())
    if address.scheme in ("http", "https"):
        server = address._replace(netloc=address.netloc.rpartition("@")[2], query="").geturl()
        return f"For the report, open {server.rstrip('/')}{page}"
    store = shlex.quote(store) if store == default_uri() else '"$MLFLOW_TRACKING_URI"'
    # That server is not our process, so it would report its use to MLflow's makers.
    command = f"MLFLOW_DISABLE_TELEMETRY=true mlflow ui --backend-store-uri {store}"
    return f"For the report, run `{command}`, and open {_LOCAL_UI}{page}"


def _parameters(run: Run, report: Report) -> dict[str, object]:
    """State what the bundle is, which may differ from what the options asked for."""
    bundle, traffic = report.bundle, report.bundle.model.traffic
    described = ("model_version", "encoder", "precision", "data_digest")
    parameters = {
        **run.parameters,
        **{option: ", ".join(map(str, paths)) for option, paths in run.files.items()},
        **{name: getattr(bundle.manifest, name) for name in described},
        "threshold": report.threshold,
        "target_precision": report.goal.precision,
        "misroute_cost": report.goal.misroute_cost,
        "context": ", ".join(bundle.context_fields),
        "traffic_rows": traffic.rows if traffic else 0,
        "agents": len({agent.name for agent in bundle.agents}),
        "evaluated_rows": len(report.evaluation.outcomes),
    }
    return {name: value for name, value in parameters.items() if value not in (None, "")}


def _dataset(name: str, digest: str, paths: Sequence[Path]) -> DatasetInput:
    source = json.dumps({"uri": ", ".join(map(str, paths))})
    return DatasetInput(Dataset(name, digest, "local", source))


def _metrics(run: Run, report: Report, rows: str, digest: str) -> list[Metric]:
    now, stride = int(time.time() * 1000), max(1, math.ceil(len(run.losses) / _LOSS_POINTS))
    points = [
        Metric(name, value, now, 0, dataset_name=rows, dataset_digest=digest)
        for name, value in report.metrics.items()
        if value is not None
    ]
    for step in range(0, len(run.losses), stride):
        window = run.losses[step : step + stride]
        points.append(Metric("loss", sum(window) / len(window), now, step))
    return points


def _log_table(rows: Sequence[Mapping[str, Any]], name: str) -> None:
    if rows:
        mlflow.log_table({column: [row[column] for row in rows] for column in rows[0]}, name)
