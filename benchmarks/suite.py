"""Running named measures, keeping their figures, and printing them beside their targets."""

import argparse
import json
import tempfile
from collections.abc import Callable, Collection
from pathlib import Path

from benchmarks.cases import WORK
from benchmarks.targets import Runs, table

Measure = Callable[[Path, Path], dict[str, float]]  # from the data's folder and a scratch folder


def parser_for(description: str, names: Collection[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "--data", type=lambda path: Path(path).resolve(), required=True, help="the data sets"
    )
    parser.add_argument("--only", nargs="+", choices=names, default=list(names))
    parser.add_argument("--reuse", action="store_true", help="keep what an earlier run finished")
    return parser


def parse_with_bundle_options(parser: argparse.ArgumentParser) -> argparse.Namespace:
    parser.add_argument("--model", type=Path, help="measure this bundle, on the set in --only")
    parser.add_argument(
        "--split",
        choices=("validation", "test"),
        default="test",
        help="tune on validation rows, and keep the test rows for final figures",
    )
    asked = parser.parse_args()
    if asked.model and len(asked.only) != 1:
        parser.error("--model needs --only with the one set that the bundle was trained on")
    return asked


def run_suite(description: str, measures: dict[str, list[Measure]], targets: list) -> Runs:
    """A name with several measures gets their mean."""
    asked = parser_for(description, measures).parse_args()
    WORK.mkdir(exist_ok=True)
    figures: Runs = {}
    for name in asked.only:
        for number, measure in enumerate(measures[name]):
            kept = WORK / f"{name}-{number}.json"
            if not (asked.reuse and kept.exists()):
                with tempfile.TemporaryDirectory() as scratch:
                    kept.write_text(json.dumps(measure(asked.data, Path(scratch))))
            figures.setdefault(name, []).append(json.loads(kept.read_text()))
    print("\n".join(table(figures, {}, targets)))
    return figures
