"""The rows of this benchmark's table: case, figure, what it is called, and the target."""

from benchmarks.surroundings.cpu_time import MESSAGE_LENGTHS
from benchmarks.surroundings.requests import KINDS, KINDS_APART

SETS = ("clinc150", "massive_zh_2000")

# 0.3 points below what bundles of format 3 scored on the test rows.
_BARE_FLOORS = {
    ("clinc150", "accuracy"): ">= 96.5%",
    ("clinc150", "out_of_scope_auroc"): ">= 97.7%",
    ("massive_zh_2000", "accuracy"): ">= 87.5%",
}
_SHARE = "   0.0%"

_FIGURES = [
    ("mean_right", "still right, mean of the kinds", ">= 92.0%"),
    ("worst_right", "still right, the worst kind", ">= 80.0%"),
    ("mean_wrong", "sent to a wrong agent", "<= 3.0%"),
    ("accuracy", "bare top-1", _SHARE),
    ("out_of_scope_auroc", "bare AUROC, in scope against out", _SHARE),
    ("bare_calibration_error", "calibration error, bare", "<= 0.040"),
    ("surrounded_calibration_error", "calibration error, surrounded", "<= 0.040"),
    ("english_accuracy", "bare top-1 in English", _SHARE),
    ("english_bare_calibration_error", "calibration error in English, bare", "<= 0.080"),
    ("english_surrounded_calibration_error", "the same, surrounded", "<= 0.080"),
    ("surrounded_ms", "mean CPU ms: a surrounded request", "   0.0"),
    ("conversation_ms", "mean CPU ms: a conversation", "   0.0"),
    ("bare_ms", "mean CPU ms: the same requests, bare", "   0.0"),
    *(
        row
        for length in MESSAGE_LENGTHS
        for row in (
            (f"split_{length}_base_ms", f"{length:,} characters, CPU ms", "   0.0"),
            (f"split_{length}_ms", "the same with `split`", "   0.0"),
            (f"split_{length}_ratio", "times as much", "<= 3.00"),
        )
    ),
    ("turns_base_ms", "4 turns, CPU ms", "   0.0"),
    ("turns_ms", "100 turns, CPU ms", "   0.0"),
    ("turns_ratio", "times as much", "<= 1.50"),
    *((f"{kind}_right", f"right: {title}", ">= 80.0%") for kind, title in KINDS.items()),
    *((f"{kind}_right", f"right, apart: {title}", _SHARE) for kind, title in KINDS_APART.items()),
    *(
        (f"{kind}_wrong", f"wrong agent: {title}", _SHARE)
        for kind, title in (KINDS | KINDS_APART).items()
    ),
]


def targets_for(split: str) -> list[tuple[str, str, str, str]]:
    floors = _BARE_FLOORS if split == "test" else {}
    return [
        (name, figure, title, floors.get((name, figure), target))
        for name in SETS
        for figure, title, target in _FIGURES
    ]
