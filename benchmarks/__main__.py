"""Train with default settings on each public set, and print every figure beside its target."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

from benchmarks.cases import CASES, WORK
from benchmarks.measure import measure
from benchmarks.rivals.run import RIVALS, rival_figures
from benchmarks.service import against_fp32, served
from benchmarks.suite import parse_with_bundle_options, parser_for
from benchmarks.targets import table


def figures_of(name: str, seed: int, data: Path, split: str, *, reuse: bool) -> dict[str, float]:
    out = WORK / f"{name}-{seed}"
    if not reuse:
        shutil.rmtree(out, ignore_errors=True)
    if not (out / "training.json").exists():
        print(f"Training {name}, seed {seed}", file=sys.stderr)
        subprocess.run(
            [sys.executable, "-m", "benchmarks.fit", name, str(seed), data, out], check=True
        )
    stored = out / ("figures.json" if split == "test" else f"figures-{split}.json")
    if not stored.exists():
        training = json.loads((out / "training.json").read_text())
        promises = training.pop("promises")
        figures = measure(name, data, out / "model", split, promises) | training
        rows = data / CASES[name].folder / f"{split}.jsonl"
        if name in ("clinc150", "massive_zh"):
            figures |= served(out / "model", rows)
        if name == "clinc150":
            figures |= against_fp32(out / "model", rows)
        stored.write_text(json.dumps(figures, indent=1))
    return json.loads(stored.read_text())


def main() -> None:
    parser = parser_for(__doc__, CASES)
    parser.add_argument("--rivals", action="store_true", help="also run semantic-router and SetFit")
    asked = parse_with_bundle_options(parser)
    if asked.rivals and (asked.model or asked.split != "test"):
        parser.error("--rivals goes with neither --model nor --split validation")
    for name in asked.only:  # before any training, which takes minutes
        if not (rows := asked.data / CASES[name].folder / f"{asked.split}.jsonl").exists():
            parser.error(f"{rows} does not exist. Add it, or name other sets with --only")
    if asked.model:
        (name,) = asked.only
        print("\n".join(table({name: [measure(name, asked.data, asked.model, asked.split)]}, {})))
        return
    wanted = {*asked.only, *(["clinc150"] if "clinc150_files" in asked.only else [])}
    ours = {
        name: [
            figures_of(name, seed, asked.data, asked.split, reuse=asked.reuse)
            for seed in range(case.seeds)
        ]
        for name, case in CASES.items()
        if name in wanted
    }
    rivals = {
        rival: {
            name: [rival_figures(rival, name, asked.data, WORK, reuse=asked.reuse)]
            for name in setup.cases
            if name in wanted
        }
        for rival, setup in RIVALS.items()
        if asked.rivals
    }
    print("\n".join(table(ours, rivals)))


if __name__ == "__main__":
    main()
