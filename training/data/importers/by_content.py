"""Which importer a record needs, and the fields that the user has pointed out."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from router_model.config.document import suggestion
from router_model.errors import InputError
from router_model.text.spreadsheet import as_written
from training.data.importers import label_studio
from training.data.importers.intent_lists import from_route
from training.data.importers.nested import ABSENT, at_path, request_in
from training.data.importers.traces import from_trace
from training.data.readers import columns
from training.data.readers.records import Fields, ReadOptions, Record, peek

_FIELD_NAMES = ("text", "agent", "session_id")
# A row with one of these is an ordinary one, whatever else it holds. Traces use the other two.
_PLAIN_REQUEST = {*columns.TEXT, "messages"} - {"input", "request"}


def parse_fields(options: Sequence[str]) -> Fields:
    """Read options such as `text=input.query`."""
    fields = {}
    for option in options:
        name, _, path = (part.strip() for part in option.partition("="))
        if not path:
            raise InputError(f'--field takes NAME=PATH, such as text=input.query, not "{option}".')
        if name.lower() not in _FIELD_NAMES:
            raise InputError(f'--field: unknown name "{name}". {suggestion(name, _FIELD_NAMES)}')
        fields[name.lower()] = path
    return fields


def imported(file: Path, records: Iterator[Record], options: ReadOptions) -> Iterator[Record]:
    """A path counts in the files that have it, so exports and plain logs can be given together."""
    _, first, records = peek(bool, records)
    if first is None:
        return
    paths = {}
    for name, path in options.fields.items():
        found, _, records = peek(partial(_has, path), records)
        if found:
            paths[name] = path
        else:
            options.warn(f'{file}: no row has "{path}", so --field {name} is not used there.')
    pairs: Iterable[tuple[Record, Record]]
    if label_studio.is_flat_export(first):
        whole = list(records)  # a later annotation overrules an earlier one
        annotations = label_studio.from_flat_export(whole, paths.pop("agent", None))
        pairs = zip(whole, annotations, strict=True)
    else:
        pairs = ((original, made) for original in records for made in _converted(original, file))
    for original, record in pairs:
        yield _with_paths(record, original.values, paths) if paths and record.values else record


def _has(path: str, record: Record) -> bool:
    return at_path(record.values, path) is not ABSENT


def _converted(record: Record, file: Path) -> list[Record]:
    if "feedback_at" in record.values and file.suffix.lower() not in (".json", ".jsonl"):
        # Our own export, whose cells were kept from being formulas.
        values = {k: as_written(v) if isinstance(v, str) else v for k, v in record.values.items()}
        return [replace(record, values=values)]
    if any(name in record.values for name in _PLAIN_REQUEST):
        return [record]
    if (examples := from_route(record)) is not None:
        return examples
    return [label_studio.from_task(record) or from_trace(record) or record]


def _with_paths(record: Record, original: dict[str, Any], paths: Fields) -> Record:
    values = dict(record.values)
    for name, path in paths.items():
        found = at_path(original, path)
        values[name] = None if found is ABSENT else found
        if name == "text":
            values |= dict.fromkeys(columns.MESSAGES) | request_in(values[name])
    return replace(record, values=values)
