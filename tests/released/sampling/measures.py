"""What a bundle holds, and how well it routes, by whichever release is on the path.

    PYTHONPATH=CHECKOUT python tests/released/sampling/measures.py tests/released/format-N

writes them into the sample's `measures.json`. Release 45169ed wrote those of formats 1 to 4, each
of which it ran as the format's own release did.
"""

import hashlib
import json
import sys
from dataclasses import asdict
from pathlib import Path

import numpy as np

from router_model import Router
from router_model.bundle.reader import read_bundle

LABELLED = Path(__file__).parents[1] / "labelled.jsonl"


def contents_of(folder):
    def digest(values):
        return hashlib.sha256(json.dumps(values).encode()).hexdigest()

    bundle = read_bundle(folder)
    found = {
        "agents": [asdict(agent) for agent in bundle.agents],
        "rules": bundle.policy.rules.source,
        "threshold": bundle.policy.threshold,
        "goal": asdict(bundle.goal),
        "corrections": dict(bundle.corrections),
        "examples": digest([asdict(exemplar) for exemplar in bundle.exemplars]),
        "learned_rows": digest(sorted(bundle.fingerprints.tolist())),
        "calibrated_on": bundle.model.traffic and bundle.model.traffic.rows,
    }
    return json.loads(json.dumps(found))


def figures_of(folder):
    """The Brier score says how true the confidence is, and needs no bins."""
    router, rows = Router.load(folder), list(map(json.loads, LABELLED.read_bytes().splitlines()))
    firsts = [router.route(messages=row["messages"]).candidates[0] for row in rows]
    right = np.array([first.agent == row["agent"] for first, row in zip(firsts, rows, strict=True)])
    in_scope = [row["agent"] != "out_of_scope" for row in rows]
    errors = np.array([first.confidence for first in firsts]) - right
    return {"accuracy": float(right[in_scope].mean()), "brier_score": float((errors**2).mean())}


if __name__ == "__main__":
    sample = Path(sys.argv[1])
    measures = {"contents": contents_of(sample / "bundle")} | figures_of(sample / "bundle")
    (sample / "measures.json").write_text(json.dumps(measures, ensure_ascii=False) + "\n")
