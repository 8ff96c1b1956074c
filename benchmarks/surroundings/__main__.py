"""Route real requests inside ordinary surroundings, and print every figure beside its target."""

import argparse
import json
import sys
from pathlib import Path

from benchmarks.cases import bundles_of
from benchmarks.suite import parse_with_bundle_options, parser_for
from benchmarks.surroundings.accuracy import (
    bare_figures,
    surrounded_calibration_error,
    surrounded_figures,
)
from benchmarks.surroundings.cpu_time import cpu_figures
from benchmarks.surroundings.requests import load_sample
from benchmarks.surroundings.targets import SETS, targets_for
from benchmarks.targets import table
from router_model import Router

MEASURES = ("kinds", "bare", "english", "cpu")


def measured(
    measure: str, router: Router, name: str, asked: argparse.Namespace
) -> dict[str, float]:
    if measure == "english":
        if name != "massive_zh_2000":  # No other set has its requests in a second language.
            return {}
        english = load_sample(asked.data, "massive_en", asked.split)
        error = surrounded_calibration_error(router, english, asked.rows)
        figures = bare_figures(router, english) | {"surrounded_calibration_error": error}
        return {f"english_{figure}": value for figure, value in figures.items()}
    sample = load_sample(asked.data, name, asked.split)
    if measure == "bare":
        return bare_figures(router, sample)
    return (surrounded_figures if measure == "kinds" else cpu_figures)(router, sample, asked.rows)


def figures_of(name: str, model: Path, asked: argparse.Namespace) -> dict[str, float]:
    """Figures are stored beside the benchmark's own bundles, and never beside a user's."""
    router = Router.load(model)
    figures: dict[str, float] = {}
    for measure in asked.measures:
        stored = model.with_name(f"surroundings-{measure}-{asked.split}-{asked.rows}.json")
        if asked.reuse and not asked.model and stored.exists():
            figures |= json.loads(stored.read_text())
            continue
        print(f"Measuring {name}: {measure}", file=sys.stderr)
        found = measured(measure, router, name, asked)
        if not asked.model:
            stored.write_text(json.dumps(found, indent=1))
        figures |= found
    return figures


def main() -> None:
    parser = parser_for(__doc__, SETS)
    parser.add_argument("--rows", type=int, default=400, help="rows for each kind of surrounding")
    parser.add_argument("--measures", nargs="+", choices=MEASURES, default=MEASURES)
    asked = parse_with_bundle_options(parser)
    if asked.rows < 1:
        parser.error("--rows must be 1 or more")
    models = {name: [asked.model] if asked.model else bundles_of(name) for name in asked.only}
    runs = {name: [figures_of(name, model, asked) for model in models[name]] for name in models}
    print("\n".join(table(runs, {}, targets_for(asked.split))))


if __name__ == "__main__":
    main()
