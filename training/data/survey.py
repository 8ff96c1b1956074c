"""What a whole file says about each of its rows: which column is the label, and what to warn of."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from router_model.errors import Warn
from training.data.readers import columns
from training.data.readers.records import Record, is_raw_json
from training.progress import rows_phrase


def column_list(record: Record) -> str:
    return ", ".join(f'"{name}"' for name in list(record.values)[:12]) or "none"


def survey(file: Path, records: Iterable[Record], warn: Warn, *, needs_labels: bool) -> list[str]:
    """Return the columns that may hold the label, after one pass that keeps no records."""
    first, has_labels = None, False
    layouts: set[tuple[str, ...]] = set()
    guesses: Counter[str] = Counter()
    raw_json: dict[str, tuple[str, int]] = {}  # for a column, the first such place and the count
    for record in records:
        first, values = first or record, record.values
        if layout := tuple(name for name in columns.LABEL if name in values):
            layouts.add(layout)
            has_labels = has_labels or any(values[name] not in (None, "", []) for name in layout)
        if record.guessed and not record.skipped_for:
            guesses[record.label_source] += 1
        name = next((name for name in columns.TEXT if name in values), "")
        if not values.get("messages") and is_raw_json(values.get(name)):
            place, count = raw_json.get(name, (record.place, 0))
            raw_json[name] = place, count + 1
    if first is None:
        warn(f"{file}: holds no rows.")
    elif needs_labels and not has_labels:
        problem = "no row has a label" if layouts else 'no row has an "agent"'
        warn(
            f"{file}: {problem}. Found {column_list(first)}. "
            'If the label is there, rename it to "agent", or use --field agent=PATH.'
        )
    for best, *others in sorted(layouts):
        if others and best != "agent":
            warn(
                f'{file}: "{best}" is read as the label, and "{others[0]}" is ignored. '
                'To choose, name the right column "agent".'
            )
    for source, count in guesses.items():
        warn(
            f"{file}: the label of {rows_phrase(count)} comes from {source}, which a program "
            "wrote. It counts as model-labelled, and so cannot show how right a model is. "
            "If people chose it, point to it with --field agent=PATH."
        )
    for name, (place, count) in raw_json.items():
        warn(
            f'{place}: "{name}" is JSON, and is read as the words of the request '
            f"({rows_phrase(count)} in all). If the words lie inside it, use "
            f"--field text={name} to have them found, or --field text={name}.PATH."
        )
    # A column that ever stands beside a better one means something else, in every row.
    outranked = {name for layout in layouts for name in layout[1:]}
    return [name for name in columns.LABEL if name not in outranked]
