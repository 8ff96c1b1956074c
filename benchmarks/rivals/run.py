"""Set up a rival, hand it the splits, and score its answers as ours are scored."""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

from sklearn.metrics import roc_auc_score

from benchmarks.cases import CASES, rows_of
from benchmarks.rivals.environments import environment
from training.evaluate.metrics import calibration_error, reliability


@dataclass(frozen=True)
class Rival:
    script: str
    requirements: tuple[str, ...]
    cases: tuple[str, ...]


_SMALL = ("clinc150_10shot", "massive_zh_2000")
RIVALS = {
    "semantic-router": Rival(
        "with_semantic_router.py",
        ("torch", "semantic-router>=1.1,<2", "transformers<5"),
        ("clinc150", "banking77", *_SMALL),
    ),
    "SetFit": Rival("with_setfit.py", ("torch", "setfit", "transformers<5"), _SMALL),
}


def rival_figures(
    rival: str, name: str, data: Path, work: Path, *, reuse: bool
) -> dict[str, float]:
    case = CASES[name]
    tests = [data / case.folder / "test.jsonl"]
    if name == "massive_zh_2000":
        tests.append(data / "massive_en" / "test.jsonl")
    answers = work / f"{rival}-{name}.json"
    if not (reuse and answers.exists()):
        manifest = json.loads((work / f"{name}-0" / "model" / "manifest.json").read_text())
        script = Path(__file__).with_name(RIVALS[rival].script)
        arguments = [manifest["encoder"], answers, data / case.folder / case.source, *tests]
        command = [environment(rival, RIVALS[rival].requirements), script, *arguments]
        subprocess.run(command, check=True, stdout=sys.stderr, cwd=work)
    first, *english = map(_scored, json.loads(answers.read_text()), tests)
    return first | ({"english_accuracy": english[0]["accuracy"]} if english else {})


def _scored(answers: list[tuple[str, float]], test: Path) -> dict[str, float]:
    labels = [row.agent for row in rows_of(test)]
    right = [agent == label for (agent, _), label in zip(answers, labels, strict=True)]
    scores = [min(1.0, max(0.0, score)) for _, score in answers]
    inside = [label != "out_of_scope" for label in labels]
    figures = {
        "accuracy": mean(hit for hit, counts in zip(right, inside, strict=True) if counts),
        "calibration_error": calibration_error(reliability(list(zip(scores, right, strict=True)))),
    }
    if not all(inside):
        figures["out_of_scope_auroc"] = float(roc_auc_score(inside, scores))
    return figures
