"""The table's rows: case, figure, what it is called, and the target."""

import operator
from collections.abc import Iterator
from statistics import mean

TARGETS = [
    ("clinc150", "accuracy", "top-1", ">= 97.2%"),
    ("clinc150", "in_scope_routed_right", "in-scope rows routed right", ">= 95.0%"),
    ("clinc150", "out_of_scope_refused", "out-of-scope rows refused", ">= 87.0%"),
    ("clinc150", "out_of_scope_auroc", "AUROC, in scope against out", ">= 98.4%"),
    ("clinc150", "calibration_error", "calibration error", "<= 0.030"),
    ("clinc150", "wrongly_split", "wrongly split", "<= 2.0%"),
    ("clinc150", "train_minutes", "training, minutes", "<= 15.0"),
    ("clinc150", "train_gb", "training, GB", "<= 4.0"),
    ("clinc150", "int8_ms", "one decision by the encoder, median ms", "   0.00"),
    ("clinc150", "int8_to_fp32", "the same, as a share of fp32's", "<= 0.50"),
    ("clinc150", "worker_mb", "serving worker, MB", "<= 300"),
    ("clinc150_10shot", "accuracy", "top-1", ">= 93.5%"),
    ("clinc150_10shot", "calibration_error", "calibration error", "<= 0.050"),
    ("clinc150_files", "file_accuracy", "top-1 on 15 agents with three examples", ">= 75.0%"),
    ("clinc150_files", "loss_on_rest", "loss on the other agents", "<= 1.0%"),
    ("banking77", "accuracy", "top-1", ">= 94.2%"),
    ("banking77", "precision_at_0.9", "precision, asked for 0.90", ">= 89.0%"),
    ("banking77", "precision_at_0.95", "precision, asked for 0.95", ">= 94.0%"),
    ("banking77", "coverage_at_0.95", "coverage, asked for 0.95", "   0.0%"),
    ("banking77_noisy", "accuracy", "top-1", "   0.0%"),
    ("banking77_noisy", "baseline_tfidf_accuracy", "top-1 of its lexicon alone", "   0.0%"),
    ("banking77_noisy", "calibration_error", "calibration error", "   0.000"),
    ("banking77_few", "accuracy", "top-1", "   0.0%"),
    ("banking77_few", "calibration_error", "calibration error", "   0.000"),
    ("banking77_taught", "accuracy", "top-1", "   0.0%"),
    ("banking77_taught", "calibration_error", "calibration error", "   0.000"),
    ("massive_zh_2000", "accuracy", "top-1", ">= 89.0%"),
    ("massive_zh_2000", "english_accuracy", "top-1 on the English test rows", ">= 87.5%"),
    ("massive_zh_2000", "calibration_error", "calibration error", "<= 0.040"),
    ("massive_zh", "accuracy", "top-1", "   0.0%"),
    ("massive_zh", "precision_at_0.9", "precision, asked for 0.90", ">= 89.0%"),
    ("massive_zh", "precision_at_0.95", "precision, asked for 0.95", ">= 94.0%"),
    ("massive_zh", "coverage_at_0.95", "coverage, asked for 0.95", "   0.0%"),
    ("massive_zh", "gap_to_mlflow", "`POST /route` against MLflow's accuracy", "<= 0.00%"),
    ("massive_zh", "worker_mb", "serving worker, MB", "<= 700"),
    ("toole", "accuracy", "top-1", ">= 58.0%"),
    ("toole", "top3_accuracy", "top-3", ">= 76.0%"),
    ("toole", "gain_from_splitting", "two-agent rows: gain from splitting", ">= 10.0%"),
    ("toole", "gain_on_joined_rows", "two rows joined: gain from splitting", "   0.0%"),
    ("sgd", "accuracy", "all turns", ">= 90.0%"),
    ("sgd", "switch_accuracy", "turns that switch", ">= 88.0%"),
    ("crosswoz", "accuracy", "all turns", ">= 97.0%"),
    ("crosswoz", "switch_accuracy", "turns that switch", ">= 96.0%"),
]
_TESTS = {">=": operator.ge, "<=": operator.le}

Runs = dict[str, list[dict[str, float]]]  # by case, one for each seed


def table(ours: Runs, rivals: dict[str, Runs], targets: list = TARGETS) -> Iterator[str]:
    """Markdown. A target with no comparison sign only shows how to print its figure."""
    header = ["set", "measure", "target", "ours", "met", *rivals]
    yield _row(header)
    yield _row(["---"] * len(header))
    for case, figure, title, target in targets:
        if (value := _mean(ours, case, figure)) is None:
            continue
        test, pattern = _TESTS.get(target[:2]), target[3:]
        limit = float(pattern.rstrip("%")) / (100 if "%" in pattern else 1)
        met = "" if test is None else "yes" if test(value, limit) else "**no**"
        others = [_shown(_mean(runs, case, figure), pattern) for runs in rivals.values()]
        yield _row([case, title, target if test else "", _shown(value, pattern), met, *others])


def _mean(runs: Runs, case: str, figure: str) -> float | None:
    values = [run[figure] for run in runs.get(case, ()) if figure in run]
    return mean(values) if values else None


def _shown(value: float | None, pattern: str) -> str:
    digits = len(pattern.rstrip("%").partition(".")[2])
    return "" if value is None else format(value, f".{digits}{'%' if '%' in pattern else 'f'}")


def _row(cells: list[str]) -> str:
    return f"| {' | '.join(cells)} |"
