"""Figures that need the real service, or a second export."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from statistics import mean, median

import httpx
import psutil

from benchmarks.cases import rows_of
from router_model import Router
from router_model.bundle.reader import read_bundle

COMMAND = (sys.executable, "-m", "router_cli")


def served(model: Path, test: Path) -> dict[str, float]:
    """Send the test file through `POST /route`, and set the accuracy beside an MLflow run's."""
    rows = [row for row in rows_of(test) if row.agent != "out_of_scope"]
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    server = subprocess.Popen(
        [*COMMAND, "serve", model, "--port", str(port), "--workers", "1"], stderr=subprocess.DEVNULL
    )
    try:
        transport = httpx.HTTPTransport(retries=8)  # until it listens
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", transport=transport) as client:
            answers = [client.post("/route", json={"text": row.text}).json() for row in rows]
        memory = psutil.Process(server.pid).memory_info().rss / 2**20
    finally:
        server.terminate()
        server.wait()
    pairs = zip(answers, rows, strict=True)
    accuracy = mean(answer["candidates"][0]["agent"] == row.agent for answer, row in pairs)
    gap = abs(accuracy - _recorded_accuracy(model, test))
    return {"worker_mb": memory, "served_accuracy": accuracy, "gap_to_mlflow": gap}


def _recorded_accuracy(model: Path, test: Path) -> float:
    import mlflow

    store = f"sqlite:///{model.resolve().parent / 'mlflow.db'}"
    printed = subprocess.check_output(
        [*COMMAND, "evaluate", model.resolve(), "--logs", test.resolve(), "--json"],
        cwd=model.parent,
        env=os.environ | {"MLFLOW_TRACKING_URI": store},
    )
    return (
        mlflow.MlflowClient(store).get_run(json.loads(printed)["run_id"]).data.metrics["accuracy"]
    )


def against_fp32(model: Path, test: Path) -> dict[str, float]:
    """Decisions by the encoder, in int8 and in fp32. Its time does not depend on the weights."""
    from training.export.exporter import Exporter
    from training.export.vocabulary import Vocabulary
    from training.fit.backbone import load_backbone

    bundle = read_bundle(model)
    bundle = replace(bundle, model=replace(bundle.model, fast_path=None))
    with tempfile.TemporaryDirectory() as folder:
        network = load_backbone(bundle.manifest.encoder)
        exporter = Exporter(network, Vocabulary(network.tokenizer))
        encoder = exporter.export(Path(folder, "fp32.onnx"), "fp32")
    routers = Router(bundle), Router(replace(bundle, model=replace(bundle.model, encoder=encoder)))
    texts = [row.text for row in rows_of(test)]
    times: tuple[list[float], list[float]] = [], []
    for block in range(0, len(texts), 500):  # in turns, so that both meet the same load
        for router, taken in zip(routers, times, strict=True):
            for text in texts[block : block + 500]:
                start = time.perf_counter()
                router.route(text)
                taken.append(1000 * (time.perf_counter() - start))
    int8, fp32 = map(median, times)
    return {"int8_ms": int8, "fp32_ms": fp32, "int8_to_fp32": int8 / fp32}
