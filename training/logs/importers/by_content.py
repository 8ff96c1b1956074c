"""Which importer a record needs, and the fields that the user has pointed out."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from router_model.document import suggestion
from router_model.errors import InputError
from router_model.spreadsheet import as_written
from training.logs import columns
from training.logs.importers import label_studio
from training.logs.importers.intent_lists import from_route
from training.logs.importers.nested import ABSENT, at_path, request_in
from training.logs.importers.traces import from_trace
from training.logs.records import Fields, Reading, Record

_POINTABLE = ("text", "agent", "session_id")
# A row with one of these is an ordinary one, whatever else it holds. Traces use the other two.
_PLAIN_REQUEST = {*columns.TEXT, "messages"} - {"input", "request"}


def parse_fields(options: Sequence[str]) -> Fields:
    """From options such as `text=input.query`."""
    fields = {}
    for option in options:
        name, _, path = (part.strip() for part in option.partition("="))
        if not path:
            raise InputError(f'--field takes NAME=PATH, such as text=input.query, not "{option}".')
        if name.lower() not in _POINTABLE:
            raise InputError(f'--field: unknown name "{name}". {suggestion(name, _POINTABLE)}')
        fields[name.lower()] = path
    return fields


def imported(file: Path, records: list[Record], reading: Reading) -> list[Record]:
    """A path counts in the files that have it, so exports and plain logs can be given together."""
    paths = {}
    for name, path in reading.fields.items():
        if any(at_path(record.values, path) is not ABSENT for record in records):
            paths[name] = path
        elif records:
            reading.warn(f'{file}: no row has "{path}", so --field {name} is not used there.')
    if label_studio.is_flat_export(records):
        annotations = label_studio.from_flat_export(records, paths.pop("agent", None))
        converted = [[record] for record in annotations]
    else:
        converted = [_converted(record, file) for record in records]
    return [
        _pointed(record, original.values, paths) if paths and record.values else record
        for original, made in zip(records, converted, strict=True)
        for record in made
    ]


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


def _pointed(record: Record, original: dict[str, Any], paths: Fields) -> Record:
    values = dict(record.values)
    for name, path in paths.items():
        found = at_path(original, path)
        values[name] = None if found is ABSENT else found
        if name == "text":
            values |= dict.fromkeys(columns.MESSAGES) | request_in(values[name])
    return replace(record, values=values)
