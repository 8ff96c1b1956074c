"""Calibrate on random samples of traffic that differs from the logs, and score the other rows."""

from pathlib import Path
from statistics import mean

import numpy as np

from benchmarks.cases import bundle_of, rows_of
from benchmarks.suite import parse_with_bundle_options, parser_for
from benchmarks.targets import table
from router_model.bundle.contents import Goal
from router_model.bundle.reader import read_bundle
from training.calibrate.threshold import WeightedSample, choose_threshold
from training.calibrate.traffic import answers_of, fit_traffic
from training.evaluate.metrics import calibration_error, reliability

SETS = ("banking77_half", "banking77_noisy")
TARGETS = [
    (name, *figure)
    for name in SETS
    for figure in (
        ("error_before", "calibration error as trained", "   0.000"),
        ("error_after", "after `calibrate` on 100 rows", "<= 0.070"),
        ("precision_kept", "draws of 300 rows that keep a precision of 0.85", ">= 90%"),
        ("coverage", "their mean coverage", "   0.0%"),
    )
]

_DRAWS = 50
_PRECISION = 0.85


def figures_of(model: Path, traffic: Path) -> dict[str, float]:
    bundle = read_bundle(model)
    answers = answers_of(bundle.model, [agent.name for agent in bundle.agents], rows_of(traffic))
    chance = np.random.default_rng(0)
    errors, kept, coverages = [], [], []
    for _ in range(_DRAWS):
        order = chance.permutation(len(answers))
        errors.append(_error(answers[order[100:]].scored(fit_traffic(answers[order[:100]]))))
        sample, others = answers[order[:300]], answers[order[300:]]
        fitted = fit_traffic(sample)
        threshold = choose_threshold(Goal(_PRECISION), sample.scored(fitted), "rows").threshold
        scored = others.scored(fitted)
        routed = scored.correct[scored.confidence >= threshold]
        kept.append(len(routed) > 0 and float(routed.mean()) >= _PRECISION)
        coverages.append(len(routed) / len(others))
    return {
        "error_before": _error(answers.scored(None)),
        "error_after": mean(errors),
        "precision_kept": mean(kept),
        "coverage": mean(coverages),
    }


def _error(scored: WeightedSample) -> float:
    return calibration_error(reliability(list(zip(scored.confidence, scored.correct, strict=True))))


def main() -> None:
    asked = parse_with_bundle_options(parser_for(__doc__, SETS))
    traffic = asked.data / "banking77" / f"{asked.split}.jsonl"
    runs = {name: [figures_of(asked.model or bundle_of(name), traffic)] for name in asked.only}
    print("\n".join(table(runs, {}, TARGETS)))


if __name__ == "__main__":
    main()
