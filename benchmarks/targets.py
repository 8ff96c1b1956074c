"""Figures as Markdown tables."""

import operator
from collections.abc import Iterator
from statistics import mean

_TESTS = {">=": operator.ge, "<=": operator.le}

Runs = dict[str, list[dict[str, float]]]  # by case, one for each seed


def markdown(figures: dict[str, dict], columns: dict[str, tuple[str, str]]) -> Iterator[str]:
    """A row for each name. `columns` has each figure's title and format."""
    shown = {
        key: one for key, one in columns.items() if any(key in row for row in figures.values())
    }
    yield _row(["", *(title for title, _ in shown.values())])
    yield _row(["---"] * (1 + len(shown)))
    for name, row in figures.items():
        yield _row([name, *(format(row[k], f) if k in row else "" for k, (_, f) in shown.items())])


def table(ours: Runs, rivals: dict[str, Runs], targets: list) -> Iterator[str]:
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
