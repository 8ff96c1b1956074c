"""The digests that tie stored data to requests, as the command and the service compute them.

`keys.json` holds what the release of bundle format 3 gave for these functions.
"""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import httpx

from tests.support.processes import run, service

SAMPLE = Path(__file__).parent / "format-3"


def bodies_with_text():
    cases = map(json.loads, (SAMPLE / "decisions.jsonl").read_bytes().splitlines())
    return [case["request"] for case in cases if case["decision"]["candidates"]]


def store_keys(folder, *options):
    """The columns that a label is found by, for each of the sample's requests that has text."""
    sessions = (None, "s-1", "ann@example.com", "long" * 100)
    with (
        service(SAMPLE / "bundle", "--store", folder / "store.db", *options) as started,
        httpx.Client(base_url=started.url, timeout=60) as client,
    ):
        for index, body in enumerate(bodies_with_text()):
            label = {key: body[key] for key in ("messages", "text") if key in body}
            label |= {"agent": "travel", "session_id": sessions[index % len(sessions)]}
            client.post("/feedback", json=label).raise_for_status()
    with closing(sqlite3.connect(folder / "store.db")) as store:
        rows = store.execute("SELECT content, shape, session_id FROM labels ORDER BY id")
        return [" ".join(filter(None, row)) for row in rows]


def held_out_rows(folder, encoder):
    """How many of the sample's rows `train` holds out, and the digest of them in its MLflow run."""
    options = ("--logs", SAMPLE / "logs.jsonl", "--encoder", encoder, "--out", "model")
    done = run("train", *options, "--no-fast-path", "--json", cwd=folder)
    with closing(sqlite3.connect(folder / "mlflow.db")) as runs:
        (digest,) = runs.execute("SELECT digest FROM datasets WHERE name != 'training'").fetchone()
    return {"rows": json.loads(done.stdout)["rows"], "digest": digest}


def unlearned_rows(folder, sample):
    """How many rows `compare` judges a bundle on, of its own log and of near copies of that."""
    rows = list(map(json.loads, (sample / "logs.jsonl").read_bytes().splitlines()))
    plain = [row for row in rows if "text" in row]
    rows += [row | {"text": f" {row['text'].upper()}\u200b"} for row in plain]
    rows += [row | {"text": f"{row['text']}."} for row in plain[:40]]
    (folder / "rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    bundle = sample / "bundle"
    done = run("compare", bundle, bundle, "--logs", "rows.jsonl", "--json", cwd=folder)
    return json.loads(done.stdout)["rows"]
