"""Which importer a record needs, and the fields that the user has pointed out."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from router_model.config.document import suggestion
from router_model.errors import InputError
from router_model.text.spreadsheet import as_written
from training.data.importers import (
    intent_lists,
    label_studio,
    langfuse,
    langsmith,
    mlflow_traces,
    opentelemetry,
)
from training.data.importers.nested import ABSENT, at_path, mapping, objects, request_in
from training.data.importers.traces import NO_REQUEST
from training.data.readers import columns
from training.data.readers.records import Fields, ReadOptions, Record, is_raw_json, peek

_FIELD_NAMES = ("text", "agent", "session_id")
# A row with one of these is an ordinary one, whatever else it holds. Traces use the other two.
_PLAIN_REQUEST = {*columns.TEXT, "messages"} - {"input", "request"}
# Each returns None for a record that is not its tool's.
_IMPORTERS = (
    intent_lists.from_project,
    intent_lists.from_route,
    label_studio.from_task,
    mlflow_traces.from_export,
    langsmith.from_export,
    langfuse.from_export,
)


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
    if opentelemetry.is_export(first):
        records = opentelemetry.from_export(records)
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
        label = paths.pop("agent", None)
        annotations = label_studio.from_flat_export(whole, label, is_json=_is_json(file))
        pairs = zip(whole, annotations, strict=True)
    else:
        convert = partial(_converted, file=file, finds_request="text" not in paths)
        pairs = ((original, made) for original in records for made in convert(original))
    for original, record in pairs:
        yield _with_paths(record, original.values, paths) if paths and record.values else record


def _is_json(file: Path) -> bool:
    return file.suffix.lower() in (".json", ".jsonl", ".ndjson")


def _has(path: str, record: Record) -> bool:
    return at_path(record.values, path) is not ABSENT


def _converted(record: Record, file: Path, *, finds_request: bool) -> list[Record]:
    if "feedback_at" in record.values and not _is_json(file):
        # Our own export, whose cells were kept from being formulas.
        values = {k: as_written(v) if isinstance(v, str) else v for k, v in record.values.items()}
        return [replace(record, values=values)]
    if _PLAIN_REQUEST.isdisjoint(record.values):
        exported = _unwrapped(record)
        for importer in _IMPORTERS:
            if (made := importer(exported)) is not None:
                return made
    record = intent_lists.from_utterance(record)
    return [_with_body_read(record) if finds_request else record]


def _unwrapped(record: Record) -> Record:
    """A download has its trace under that name, and so has a row of MLflow's table."""
    if not (trace := mapping(record.values.get("trace"))):
        return record
    # Langfuse lists the observations in both places, and their inputs only outside the trace.
    outer = {"observations": found} if (found := record.values.get("observations")) else {}
    return Record(record.place, record.values | trace | outer)


def _with_body_read(record: Record) -> Record:
    """A row may be a vendor's whole request, or hold one in place of its text."""
    values = record.values
    if values.get("messages"):
        return record
    given = next((values[name] for name in columns.TEXT if name in values), None)
    if not columns.has_request(values):
        request = _body_in(values)
    elif isinstance(given, dict) or (isinstance(given, list) and objects(given)):
        request = request_in(values)
    else:
        # A person may paste JSON as well, so only a conversation is taken out of a string.
        request = _body_in(given) if is_raw_json(given) else {}
    if not request:
        return record
    session = {} if values.keys() & columns.SESSION else {"session_id": request.get("session_id")}
    read = {"text": request.get("text"), "messages": request.get("messages")}
    return replace(record, values=values | read | session)


def _body_in(value: Any) -> dict[str, Any]:
    return request if "messages" in (request := request_in(value)) else {}


def _with_paths(record: Record, original: dict[str, Any], paths: Fields) -> Record:
    values = dict(record.values)
    for name, path in paths.items():
        found = at_path(original, path)
        values[name] = None if found is ABSENT else found
        if name == "text":
            words = request_in(found) or {"text": found if isinstance(found, str) else None}
            values |= dict.fromkeys(columns.MESSAGES) | {"text": None}
            values |= {key: words[key] for key in ("text", "messages") if key in words}
    reason = record.skipped_for
    if ("text" if reason == NO_REQUEST else "agent") in paths:
        reason = ""
    if "agent" in paths:  # the user vouches for it
        return Record(record.place, values, reason, f'the field "{paths["agent"]}"')
    return replace(record, values=values, skipped_for=reason)
