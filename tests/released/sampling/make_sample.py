"""Train a small bundle, and record what the release that trained it decides.

    PYTHONPATH=CHECKOUT python tests/released/sampling/make_sample.py tests/released/format-N

Run it once for each new bundle format, with a checkout of the release that brings the format, and
then `measures.py`. It uses only the command and the HTTP routes, so it works with every release.
"""

import json
import os
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import httpx
from questions import AFTER_ADDING, QUESTIONS
from world import ADDED_LIVE, write_workspace

COMMAND = [sys.executable, "-m", "router_cli"]
DIFFERENT_EACH_TIME = ("decision_id", "trace_id")


def train(bundle, workspace):
    write_workspace(workspace)
    sources = "--logs logs.jsonl --agents agents.json --rules rules.yaml --encoder encoder"
    own_mlflow = os.environ | {"MLFLOW_TRACKING_URI": f"sqlite:///{workspace}/mlflow.db"}
    command = [*COMMAND, "train", *sources.split(), "--out", bundle]
    subprocess.run(command, cwd=workspace, env=own_mlflow, check=True)


@contextmanager
def serving(bundle, workspace):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [*COMMAND, "serve", bundle, "--port", str(port), "--workers", "1"]
    patient = httpx.HTTPTransport(retries=8)
    with subprocess.Popen(command, cwd=workspace, stderr=subprocess.DEVNULL) as process:
        try:
            yield httpx.Client(base_url=f"http://127.0.0.1:{port}", transport=patient, timeout=60)
        finally:
            process.terminate()


def record(client, questions, file):
    with file.open("w", encoding="utf-8") as lines:
        for kind, requests in questions.items():
            for request in requests:
                answer = client.post("/route", json=request).raise_for_status().json()
                decision = {k: v for k, v in answer.items() if k not in DIFFERENT_EACH_TIME}
                case = {"kind": kind, "request": request, "decision": decision}
                print(json.dumps(case, ensure_ascii=False), file=lines)


def main(sample):
    sample.mkdir()  # A released sample never changes, so an existing one is an error.
    with tempfile.TemporaryDirectory() as workspace:
        train(sample / "bundle", Path(workspace))
        with serving(sample / "bundle", workspace) as client:
            record(client, QUESTIONS, sample / "decisions.jsonl")
            if "/agents/{name}" in client.get("/openapi.json").json()["paths"]:
                for name, capability in ADDED_LIVE.items():
                    client.put(f"/agents/{name}", json=capability).raise_for_status()
                (sample / "added.json").write_text(json.dumps(ADDED_LIVE, indent=1) + "\n")
                record(client, {"added": AFTER_ADDING}, sample / "decisions-after-adding.jsonl")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
