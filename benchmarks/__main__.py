"""Train with default settings on each public set, and measure the bundle beside plain TF-IDF."""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from statistics import mean

from benchmarks.cases import CASES, WORK, lines_of, measured_rows_of, training_data_of
from benchmarks.rivals.run import RIVALS, rival_figures
from benchmarks.suite import parser_for
from benchmarks.targets import markdown
from router_model.bundle.reader import read_bundle
from training.evaluate.baseline import tfidf_baseline
from training.evaluate.metrics import metrics_of
from training.evaluate.outcomes import outcomes_of

_COLUMNS = {
    "accuracy": ("top-1", ".1%"),
    "tfidf": ("TF-IDF", ".1%"),
    "top3_accuracy": ("top-3", ".1%"),
    "switch_accuracy": ("turns that switch", ".1%"),
    "calibration_error": ("calibration error", ".3f"),
    "out_of_scope_auroc": ("AUROC", ".1%"),
    "out_of_scope_refused": ("refused", ".1%"),
    "by_words": ("by the words alone", ".0%"),
    "cpu_minutes": ("training, CPU minutes", ".1f"),
}


def measure(name: str, data: Path, model: Path, split: str) -> dict[str, float]:
    rows = measured_rows_of(name, data, split)
    outcomes = list(outcomes_of(read_bundle(model), rows))
    figures = metrics_of(outcomes)
    figures["by_words"] = mean(one.prediction.basis == "words" for one in outcomes)
    if "switch" in (lines := lines_of(data / CASES[name].folder / f"{split}.jsonl"))[0]:
        pairs = zip(outcomes, lines, strict=True)
        figures["switch_accuracy"] = mean(one.right for one, line in pairs if line["switch"])
    if logs := training_data_of(name, data).rows:
        inside = [one.row for one in outcomes if one.in_scope]
        texts, labels = [row.text for row in logs], [row.agent for row in logs]
        found = tfidf_baseline(texts, labels, [row.text for row in inside])
        figures["tfidf"] = mean(one == row.agent for one, row in zip(found, inside, strict=True))
    return {figure: float(value) for figure, value in figures.items() if value is not None}


def figures_of(name: str, data: Path, split: str, *, reuse: bool) -> dict[str, float]:
    out = WORK / name
    if not reuse:
        shutil.rmtree(out, ignore_errors=True)
    if not (out / "training.json").exists():
        print(f"Training {name}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "benchmarks.fit", name, data, out], check=True)
    if not (stored := out / f"{split}.json").exists():
        stored.write_text(json.dumps(measure(name, data, out / "model", split)))
    return json.loads(stored.read_text()) | json.loads((out / "training.json").read_text())


def main() -> None:
    parser = parser_for(__doc__, CASES)
    parser.add_argument("--rivals", action="store_true", help="also run semantic-router and SetFit")
    parser.add_argument("--split", choices=("validation", "test"), default="test")
    asked = parser.parse_args()
    for name in asked.only:  # before any training, which takes minutes
        if not (rows := asked.data / CASES[name].folder / f"{asked.split}.jsonl").exists():
            parser.error(f"{rows} does not exist. Add it, or name other sets with --only")
    found = {}
    for name in asked.only:
        found[name] = figures_of(name, asked.data, asked.split, reuse=asked.reuse)
        for rival, setup in RIVALS.items():
            if asked.rivals and name in setup.cases:
                found[f"{name}: {rival}"] = rival_figures(
                    rival, name, asked.data, reuse=asked.reuse
                )
    print(*markdown(found, _COLUMNS), sep="\n")


if __name__ == "__main__":
    main()
