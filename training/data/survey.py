"""What a whole file says about each of its rows: which column is the label, and what to warn of."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from training.data.readers import columns
from training.data.readers.records import Record, is_raw_json


def rows_phrase(count: int) -> str:
    return "one row" if count == 1 else f"{count:,} rows"


def column_list(record: Record) -> str:
    return ", ".join(f'"{name}"' for name in list(record.values)[:12]) or "none"


class Survey:
    """One pass over a file's records, which keeps none of them but the first."""

    def __init__(self, file: Path, records: Iterable[Record]) -> None:
        self._file = file
        self._first: Record | None = None
        self._layouts: set[tuple[str, ...]] = set()
        self._has_labels = False
        self._guesses: Counter[str] = Counter()
        self._raw_json, self._first_raw_json = 0, ("", "")
        for record in records:
            self._add(record)
        # A column that ever stands beside a better one means something else, in every row.
        outranked = {name for layout in self._layouts for name in layout[1:]}
        self.label_columns = [name for name in columns.LABEL if name not in outranked]

    def _add(self, record: Record) -> None:
        self._first = self._first or record
        values = record.values
        if layout := tuple(name for name in columns.LABEL if name in values):
            self._layouts.add(layout)
            self._has_labels = self._has_labels or any(values[name] for name in layout)
        if record.guessed and not record.skipped_for:
            self._guesses[record.label_source] += 1
        name = next((name for name in columns.TEXT if name in values), "")
        if not values.get("messages") and is_raw_json(values.get(name)):
            self._first_raw_json = self._first_raw_json if self._raw_json else (record.place, name)
            self._raw_json += 1

    def warnings(self, *, needs_labels: bool) -> Iterator[str]:
        if self._first is None:
            yield f"{self._file}: holds no rows."
        elif needs_labels and not self._layouts and self._first.values.keys() <= columns.KNOWN:
            yield f'{self._file}: no row has an "agent".'
        elif needs_labels and not self._layouts:
            yield (
                f'{self._file}: no row has an "agent". Found {column_list(self._first)}. '
                'If one of them is the label, rename it to "agent", or use --field agent=PATH.'
            )
        elif needs_labels and not self._has_labels:
            yield (
                f"{self._file}: no row has a label. "
                "If they are there, point to them with --field agent=PATH."
            )
        for best, *others in sorted(self._layouts):
            if others and best != "agent":
                yield (
                    f'{self._file}: "{best}" is read as the label, and "{others[0]}" is ignored. '
                    'To choose, name the right column "agent".'
                )
        for source, count in self._guesses.items():
            yield (
                f"{self._file}: the label of {rows_phrase(count)} comes from {source}, which a "
                "program wrote. It counts as model-labelled, and so cannot show how right a "
                "model is. If people chose it, point to it with --field agent=PATH."
            )
        if self._raw_json:
            place, name = self._first_raw_json
            yield (
                f'{place}: "{name}" is JSON, and is read as the words of the request '
                f"({rows_phrase(self._raw_json)} in all). If the words lie inside it, use "
                f"--field text={name} to have them found, or --field text={name}.PATH."
            )
