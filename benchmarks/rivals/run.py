"""Set up a rival, hand it the splits, and score its answers as ours are scored."""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

from sklearn.metrics import roc_auc_score

from benchmarks.cases import CASES, WORK, rows_of
from benchmarks.rivals.environments import environment
from training.augment.languages import is_english
from training.evaluate.metrics import calibration_error, reliability
from training.settings import ENGLISH_ENCODER, MULTILINGUAL_ENCODER


@dataclass(frozen=True)
class Rival:
    script: str
    cases: tuple[str, ...]


_LONG = "reddit_help", "reddit_titles", "github_issues", "medical_zh"
_SHORT = "clinc150", "massive_zh_2000"
RIVALS = {
    "semantic-router": Rival("with_semantic_router.py", _LONG + _SHORT),
    "SetFit": Rival("with_setfit.py", ("reddit_help",)),
}
_REQUIREMENTS = ("torch", "semantic-router>=1.1,<2", "setfit", "transformers<5")


def rival_figures(rival: str, name: str, data: Path, *, reuse: bool) -> dict[str, float]:
    folder, answers = data / CASES[name].folder, WORK.resolve() / f"{rival}-{name}.json"
    if not (reuse and answers.exists()):
        script = Path(__file__).with_name(RIVALS[rival].script)
        files = [folder / CASES[name].source, folder / "test.jsonl"]
        english = is_english([row.text for row in rows_of(files[0])])
        encoder = ENGLISH_ENCODER if english else MULTILINGUAL_ENCODER  # as `train` chooses
        command = [environment("rivals", _REQUIREMENTS), script, encoder, answers, *files]
        subprocess.run(command, check=True, stdout=sys.stderr, cwd=WORK)
    return _scored(json.loads(answers.read_text())[0], folder / "test.jsonl")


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
