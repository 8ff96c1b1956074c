"""Results go to standard output, and everything else to standard error.

rich is imported where it is used, since `serve` draws nothing and should start soon.
"""

import json
import re
import sys
import time
from collections.abc import Iterable, Sequence
from typing import Any

from training.progress import Progress

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_PROGRESS_LINES = 10  # in a log file, where a bar cannot be redrawn
_REDRAW_S = 0.5
_REPORT_S = 5


def printable(text: object) -> str:
    """A request or a label must not be able to send commands to the terminal."""
    return _CONTROL.sub("\ufffd", str(text))


def print_text(text: str) -> None:
    print(printable(text))


def print_json(value: object) -> None:
    print(json.dumps(value, ensure_ascii=False))


def print_with_progress(chunks: Iterable[Sequence[str]]) -> None:
    """Print the lines as they come, and on standard error how far it has got."""
    in_place = sys.stderr.isatty() and not sys.stdout.isatty()
    pause = _REDRAW_S if in_place else _REPORT_S
    count, started = 0, time.monotonic()
    reported = started

    def report(end: str) -> None:
        rate = count / (time.monotonic() - started)
        print(f"{count:,} rows routed, {rate:,.0f} a second.", end=end, file=sys.stderr, flush=True)

    for lines in chunks:
        sys.stdout.write("".join(f"{line}\n" for line in lines))
        count += len(lines)
        if time.monotonic() - reported > pause:
            reported = time.monotonic()
            report("  \r" if in_place else "\n")
    if reported > started:
        report("\n")


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich.console import Console
    from rich.table import Table

    table = Table(*header, box=None, pad_edge=False)
    for column in table.columns:
        column.overflow = "fold"
    for row in rows:
        table.add_row(*map(printable, row))
    width = None if sys.stdout.isatty() else 120
    Console(markup=False, emoji=False, highlight=False, width=width).print(table)


class Terminal(Progress):
    _bar: Any = None  # rich's, while fine-tuning runs on a terminal

    def info(self, message: str) -> None:
        print(printable(message), file=sys.stderr, flush=True)

    def warn(self, message: str) -> None:
        self.info(f"warning: {message}")

    def plan(self, steps: int) -> None:
        from rich.console import Console
        from rich.progress import Progress as Bar

        self._steps, self._done, self._started = steps, 0, time.monotonic()
        if sys.stderr.isatty():
            self._bar = Bar(console=Console(stderr=True), transient=True)
            self._task = self._bar.add_task("Fine-tuning", total=steps)
            self._bar.start()

    def step(self) -> None:
        self._done += 1
        if self._done == self._steps:
            self.close()
            self.info("Fine-tuned. Exporting, calibrating and measuring.")
        elif self._bar:
            self._bar.advance(self._task)
        elif self._done % (self._steps // _PROGRESS_LINES + 1) == 0:
            left = (time.monotonic() - self._started) * (self._steps / self._done - 1)
            self.info(f"Fine-tuning: {self._done / self._steps:.0%}, about {left:.0f} s left.")

    def close(self) -> None:
        if self._bar:
            self._bar.stop()
            self._bar = None


terminal = Terminal()
