"""Plots as SVG. The browser draws the text, so Chinese names need no font here."""

from collections import Counter
from collections.abc import Sequence

from markupsafe import Markup

from training.evaluate.metrics import coverage_curve, reliability
from training.evaluate.outcomes import Outcome

_MAX_MATRIX_AGENTS = 25
_BLUE, _RED = "#2563eb", "#dc2626"
_LEFT, _TOP, _SIDE = 56, 16, 300
_CELL, _MARGIN, _NAME = 24, 170, 24


def plots_of(outcomes: Sequence[Outcome], threshold: float) -> dict[str, Markup]:
    return {
        "reliability": _reliability(outcomes),
        "coverage_precision": _coverage(outcomes, threshold),
        "confusion_matrix": _confusion(outcomes),
    }


def _reliability(outcomes: Sequence[Outcome]) -> Markup:
    bins = reliability([(outcome.confidence, outcome.right) for outcome in outcomes])
    marks = [_line([(0, 0), (1, 1)], "#9ca3af")]
    for group in bins:
        radius = 3 + 9 * (group.rows / len(outcomes)) ** 0.5
        note = f"{group.rows:,} rows: confidence {group.confidence:.2f}, right {group.accuracy:.0%}"
        marks.append(_dot(group.confidence, group.accuracy, radius, _BLUE, note))
    return _chart(marks, "confidence", "share right", 0.0)


def _coverage(outcomes: Sequence[Outcome], threshold: float) -> Markup:
    curve = coverage_curve(outcomes, [threshold, *(step / 100 for step in range(100))])
    floor = min(int(min((precision for *_, precision in curve), default=1) * 10) / 10, 0.9)
    points = {t: (coverage, (precision - floor) / (1 - floor)) for t, coverage, precision in curve}
    marks = [_line(list(points.values()), _BLUE)]
    if threshold in points:
        marks.append(_dot(*points[threshold], 5, _RED, f"threshold {threshold:.2f}"))
    return _chart(marks, "coverage", "precision", floor)


def _confusion(outcomes: Sequence[Outcome]) -> Markup:
    """With many agents, only the pairs that are mixed up most: the rest is an empty diagonal."""
    counts = Counter((outcome.label, outcome.predicted) for outcome in outcomes)
    pairs = sorted(counts, key=lambda pair: (pair[0] == pair[1], -counts[pair], pair))
    names = list(dict.fromkeys(name for pair in pairs for name in pair if name))
    names = sorted(names) if len(names) <= _MAX_MATRIX_AGENTS else names[:_MAX_MATRIX_AGENTS]
    rows = Counter(outcome.label for outcome in outcomes)
    marks = []
    for row, label in enumerate(names):
        middle = _MARGIN + _CELL * row + _CELL // 2
        short = _shortened(label)
        marks.append(_text(_MARGIN - 6, middle + 4, short, "end"))
        marks.append(_text(middle + 4, _MARGIN - 6, short, "start", turn=-90))
        for column, chosen in enumerate(names):
            note = f"{label} → {chosen}"
            marks.append(_cell(column, row, counts[label, chosen], rows[label], note))
    marks.append(_text(_MARGIN - 6, _MARGIN - 8, "label ↓   taken for →", "end"))
    side = _MARGIN + _CELL * len(names) + 4
    return _svg(side, side, marks)


def _shortened(name: str) -> str:
    limit = _NAME if name.isascii() else _NAME * 4 // 7  # Chinese characters are wider
    return name if len(name) <= limit else name[: limit - 1] + "…"


def _cell(column: int, row: int, count: int, total: int, note: str) -> Markup:
    x, y = _MARGIN + _CELL * column, _MARGIN + _CELL * row
    depth = 0.12 + 0.5 * count / total if count else 0
    cell = Markup(
        '<rect x="{}" y="{}" width="{size}" height="{size}" fill="{}" fill-opacity="{:.2f}" '
        'stroke="#e5e7eb"><title>{}</title></rect>'
    ).format(x, y, _BLUE if row == column else _RED, depth, note, size=_CELL)
    return cell + _text(x + _CELL / 2, y + _CELL / 2 + 4, str(count or ""), "middle")


def _chart(marks: list[Markup], across: str, up: str, floor: float) -> Markup:
    frame = []
    for tick in (0, 0.2, 0.4, 0.6, 0.8, 1):
        x, y = _place(tick, tick)
        frame += [
            _line([(tick, 0), (tick, 1)], "#e5e7eb"),
            _line([(0, tick), (1, tick)], "#e5e7eb"),
            _text(x, _TOP + _SIDE + 16, f"{tick:.1f}", "middle"),
            _text(_LEFT - 6, y + 4, f"{floor + tick * (1 - floor):.2f}", "end"),
        ]
    frame.append(_text(_LEFT + _SIDE / 2, _TOP + _SIDE + 34, across, "middle"))
    frame.append(_text(14, _TOP + _SIDE / 2, up, "middle", turn=-90))
    return _svg(_LEFT + _SIDE + 20, _TOP + _SIDE + 44, frame + marks)


def _place(x: float, y: float) -> tuple[float, float]:
    return round(_LEFT + x * _SIDE, 1), round(_TOP + (1 - y) * _SIDE, 1)


def _line(points: Sequence[tuple[float, float]], colour: str) -> Markup:
    path = " ".join("{},{}".format(*_place(*point)) for point in points)
    line = Markup('<polyline points="{}" fill="none" stroke="{}" stroke-width="1.5"/>')
    return line.format(path, colour)


def _dot(x: float, y: float, radius: float, colour: str, note: str) -> Markup:
    return Markup(
        '<circle cx="{}" cy="{}" r="{:.1f}" fill="{}" fill-opacity="0.8"><title>{}</title></circle>'
    ).format(*_place(x, y), radius, colour, note)


def _text(x: float, y: float, text: str, anchor: str, turn: int = 0) -> Markup:
    mark = Markup('<text transform="translate({} {}) rotate({})" text-anchor="{}">{}</text>')
    return mark.format(x, y, turn, anchor, text)


def _svg(width: int, height: int, marks: Sequence[Markup]) -> Markup:
    """The view box lets it shrink into a narrow frame, such as MLflow's, with nothing cut off."""
    return Markup(
        '<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" '
        'font-family="sans-serif" font-size="12">'
        '<rect width="100%" height="100%" fill="white"/>{2}</svg>'
    ).format(width, height, Markup().join(marks))
